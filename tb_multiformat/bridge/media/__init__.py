"""A run's images, audio, histograms and text, in the shapes that TensorBoard gives its own."""
