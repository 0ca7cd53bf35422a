"""Reading text and images, and writing results whole and never over what is not ours."""
