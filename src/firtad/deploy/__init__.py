"""A saved model at work elsewhere: behind HTTP, in ONNX Runtime and on Spark. Each needs its own extra."""
