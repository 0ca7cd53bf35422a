"""Runs `.tflite` files in the runtimes of phones and browsers, on an ordinary x86 machine."""
