"""File formats. A module in one of the three packages below declares its formats in `FORMATS`."""
