"""Every HA timeout, derived from the site's `failover`. docs/failover.md has the reasoning."""

from attrs import frozen

DEFAULT_FAILOVER = 300
SHORTEST_FOR_QUEUE = 12  # a lock held for 6 s and polled each second
SHORTEST_FOR_CONTROLLERS = 15  # with SlurmctldTimeout below 7, a takeover needs 10 s anyway
_ELECTION_ROUNDS = 3
# How long a new negotiator waits on a host that has died, with room for its own start.
DEAD_COLLECTOR_WAIT, DEAD_SCHEDD_WAIT = 30, 30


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
        budget = min(0.8 * self.failover, self.failover - DEAD_COLLECTOR_WAIT)
        return next((t for t in range(5, 0, -1) if election_time(managers, t) <= budget), 1)

    def _election(self, managers: int) -> int:
        return election_time(managers, self.had_timeout(managers))

    def can_wait_for_a_dead_collector(self, managers: int) -> bool:
        return self._election(managers) + DEAD_COLLECTOR_WAIT <= self.failover

    def lock(self, managers: int = 1) -> tuple[int, int]:
        """Its hold time and poll period. Give the managers if one may die with the schedd."""
        hold, election = max(self.failover // 2, 6), self._election(managers)
        if managers > 1 and election + DEAD_SCHEDD_WAIT + DEAD_COLLECTOR_WAIT > self.failover:
            hold = min(hold, election // 2)  # the schedd moves before the quickest election ends
        return hold, hold // 5

    @property
    def collector_avoidance(self) -> int:
        # A collector that returns rejects the first update, and must not be avoided for the next.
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

    @property
    def slurmdbd_keepalive(self) -> int:
        # Four of these take half as long as a backup controller, which asks slurmdbd as it starts.
        return _within(1, self.failover // 16, 30)
