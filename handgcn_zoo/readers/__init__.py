"""Files, arrays, tracker results and videos to recordings in hand space.

`file_formats` opens a file by its suffix; a new format is one entry there. `tables`, `arrays`, `tracker_results` and
`videos` find the landmarks in the content, `sources` selects among them, and `loading` converts to hand space.
"""
