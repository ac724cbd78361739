"""Gets into a stock TensorBoard as it starts."""
