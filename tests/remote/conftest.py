from tests.bridge.test_s3 import bucket

__all__ = ["bucket"]
