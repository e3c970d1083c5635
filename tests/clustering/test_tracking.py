import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

from clustertrader.clustering.naming import name_clusters
from clustertrader.clustering.tracking import MEMORY, track_clusters


def tracked(*dates):
    """Each date is a word, with a letter for each stock's cluster and a dot for none."""
    grid = [[-1 if letter == "." else ord(letter) for letter in date] for date in dates]
    return ["".join("." if number < 0 else str(number) for number in row) for row in track_clusters(np.array(grid))]


def test_a_cluster_keeps_its_number_when_another_outgrows_it():
    assert tracked("bbbbaaa", "aaabbbb") == ["0000111", "0001111"]


def test_the_larger_part_of_a_split_or_a_merger_keeps_the_number():
    assert tracked("aaaaa", "aabbb") == ["00000", "11000"]
    assert tracked("aabbb", "aaaaa") == ["11000", "00000"]


def test_a_cluster_that_returns_soon_gets_its_number_back_and_no_stranger_does():
    assert tracked("aaabb..", "aaaaa..", "aaaaacc", "aaabbcc")[2:] == ["0000022", "0001122"]
    assert tracked("aaabb", *["aaaaa"] * (MEMORY + 1), "aaabb")[-1] == "00022"


def test_stocks_that_leave_and_dates_without_clusters_break_no_thread():
    assert tracked("aaaaaaaaabb", "...........", "b........aa") == ["00000000011", "...........", "0........11"]
    assert track_clusters(np.empty((0, 4), int)).shape == (0, 4)


@given(st.integers(0, 10_000))
def test_tracking_changes_no_partition_and_looks_only_back(seed):
    labels = np.random.default_rng(seed).integers(-1, 5, (8, 15))
    found = track_clusters(labels)

    assert np.array_equal(found < 0, labels < 0)
    assert all(ari(before, after) == 1 for before, after in zip(labels, found, strict=True))
    assert np.array_equal(track_clusters(labels[:5]), found[:5])


def test_planted_clusters_are_followed_through_noise_and_shuffled_numbers():
    random = np.random.default_rng(0)
    truth = np.arange(600) % 30
    noisy = np.where(random.random((50, 600)) < 0.1, random.integers(30, size=(50, 600)), truth)
    found = track_clusters(np.array([random.permutation(30)[row] for row in noisy]))
    assert ari(found.ravel(), noisy.ravel()) == 1


def test_names_give_the_main_sectors_and_the_most_central_members():
    labels, sectors = [0, 0, 0, 0, 2, 2, 5, 5, 5, 5, -1], list("EEEFEFABCDE")
    names = name_clusters(labels, list("abcdefghijk"), sectors, np.arange(11))
    assert names == {0: "E: d, c, b", 2: "F and E: f, e", 5: "Mixed: j, i, h"}


def test_an_unknown_sector_has_no_say_in_a_name():
    names = name_clusters([0, 0, 0, 1], list("abcd"), ["Unknown", "Unknown", "Oil", "Unknown"])
    assert names == {0: "Oil: a, b, c", 1: "d"}


def test_over_many_dates_the_most_loyal_members_name_a_cluster():
    assert name_clusters([[0, 0, 1], [1, 0, 1]], list("abc"), centrality=[9, 1, 1]) == {0: "b, a", 1: "c, a"}
    assert name_clusters([-1, -1], list("ab")) == {}
