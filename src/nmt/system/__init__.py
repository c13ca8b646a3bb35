"""What any part of nmt needs from the machine: errors, files, locks, processes and progress."""
