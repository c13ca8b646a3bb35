"""One module for each format. It defines `FORMATS` if it holds pairs, and `DOCUMENT` if it is translated in place."""
