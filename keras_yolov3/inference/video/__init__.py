"""Video files, cameras and streams: frames in, tracks and counts, and a playable file out."""
