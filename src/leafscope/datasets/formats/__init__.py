"""One module for each label format, which reads it and, for most, writes it.

Each `write(folder, samples, names)` takes samples whose `image` is relative to `folder`.
"""
