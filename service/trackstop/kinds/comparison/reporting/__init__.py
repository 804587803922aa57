"""What callers read of a sequential experiment."""
