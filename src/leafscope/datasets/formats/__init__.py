"""One module for each label format, which reads and writes it.

Each `write(folder, samples, names)` takes samples whose `image` is relative to `folder`.
"""
