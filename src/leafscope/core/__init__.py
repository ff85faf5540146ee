"""What every other package stands on: boxes, pictures, files and errors."""
