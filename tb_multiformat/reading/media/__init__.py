"""Fetches the images, audio, histograms and text that a request asks for."""
