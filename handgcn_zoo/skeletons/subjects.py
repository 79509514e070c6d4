"""The subjects of SHREC'17 and DHG. One laboratory recorded both, so one person may have an ID in each."""

SHREC17_NAME = "SHREC'17"
DHG_NAME = "DHG"
SHREC_SUBJECTS = range(1, 29)
DHG_SUBJECTS = range(1, 21)
TEST_SUBJECTS = (1, 5, 6, 17, 18, 23, 24, 28)
VALIDATION_SUBJECTS = (3, 10, 14, 21, 26)
"""The subjects that this project holds out of SHREC'17's training list."""
