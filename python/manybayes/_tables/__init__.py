"""Data frames in and out of the library's table engine, which holds every rule about tables."""
