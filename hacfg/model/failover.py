"""Every HA timeout, derived from the site's `failover`. docs/failover.md has the reasoning."""

from attrs import frozen

SHORTEST_FOR_QUEUE = 12  # a lock held for 6 s and polled each second
SHORTEST_FOR_CONTROLLERS = 15  # with SlurmctldTimeout below 7, a takeover needs 10 s anyway
_ELECTION_ROUNDS = 3


def _within(low: int, value: int, high: int) -> int:
    return max(low, min(value, high))


def election_time(managers: int, timeout: int = 1) -> int:
    """The longest that HAD takes to start a negotiator on a backup."""
    return _ELECTION_ROUNDS * 2 * (2 * timeout * managers + 1)


@frozen
class Timers:
    """In seconds. Noticing a crash gets about half the budget; the rest is for starting up."""

    failover: int

    def had_timeout(self, managers: int) -> int:
        # Above HTCondor's default of 5, a cold start would only wait longer for its negotiator.
        fits = (t for t in range(5, 0, -1) if election_time(managers, t) <= 0.8 * self.failover)
        return next(fits, 1)

    @property
    def lock_hold(self) -> int:
        return max(self.failover // 2, 6)

    @property
    def lock_poll(self) -> int:
        return self.lock_hold // 5

    @property
    def collector_avoidance(self) -> int:
        # A collector that returns rejects the first update, and is shunned again: not for the next.
        return min(self.ad_update // 2, 60)

    @property
    def ad_update(self) -> int:
        return _within(10, self.failover // 4, 300)

    @property
    def replication(self) -> int:
        return _within(10, self.failover // 2, 300)

    @property
    def output_upload(self) -> int:
        return _within(10, self.failover // 4, 200)

    @property
    def reconnect_backoff(self) -> int:
        return _within(5, self.failover // 8, 300)

    @property
    def slurmctld_timeout(self) -> int:
        return _within(5, self.failover // 2, 65533)

    @property
    def message_timeout(self) -> int:
        return _within(2, self.slurmctld_timeout // 2, 10)
