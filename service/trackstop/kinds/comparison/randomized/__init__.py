"""The sequential method with arms drawn at random from each round's weights, for `betting`."""
