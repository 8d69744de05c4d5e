import hashlib

import numpy as np

from csperf.targets.kernel.hashes import ReadbackHashes


def test_a_remembered_read_back_hides_no_change_of_a_bit_or_of_the_size():
    hashes, data = ReadbackHashes(), np.zeros(1000, np.float32)
    for last, count in ((0.0, 1000), (0.0, 1000), (-0.0, 1000), (np.nan, 1000), (0.0, 999)):
        data[-1] = last  # in place, as a download is
        expected = hashlib.sha256(data[:count].tobytes()).hexdigest()
        assert hashes.sha256(2, data[:count], remembers=True) == expected
