"""A policy that learns from live users, in a file that others may write too."""

from pathlib import Path

from mogp.core.digests import short_digest
from mogp.core.episodes import Episodes
from mogp.core.errors import InputError
from mogp.core.files import lock_file, require_writable, write_atomically
from mogp.learners.live import learn_episode
from mogp.learners.storage import require_fit, unpack_policy
from mogp.policies.policy import Policy


class LivePolicy:
    """Teaches a policy one episode at a time, and keeps its file, if it has one, up to date.

    If the file has been retrained, or another manager has learned in it, the policy first becomes
    the one in the file. So every episode is added to all that the file holds.
    """

    def __init__(self, policy: Policy, path: Path | None) -> None:
        self.policy, self._path = policy, path
        self._unsaved: list[Episodes] = []
        self._saved = ""  # the digest of the policy before those episodes
        if path is not None:
            require_writable(path)
            self._saved = short_digest(policy._to_bytes())

    def learn(self, episode: Episodes) -> None:
        """Learn from an episode with unscaled rewards. If saving fails, the next call retries."""
        self._teach(episode)
        if self._path is None:
            return
        self._unsaved.append(episode)
        with lock_file(self._path):
            if self._path.exists() and short_digest(self._path.read_bytes()) != self._saved:
                self._merge(self._path)
            content = self.policy._to_bytes()
            write_atomically(self._path, content)
        self._unsaved, self._saved = [], short_digest(content)

    def _merge(self, path: Path) -> None:
        """Become the policy in the file, and learn again the episodes that it lacks."""
        policy = self.policy
        try:
            stored = Policy(*unpack_policy(path))
            require_fit(stored._learner.spec, policy._learner.spec)
            if (stored.learner, stored.weights) != (policy.learner, policy.weights):
                raise InputError("it now has another learner, or was trained for other weights")
        except InputError as error:
            raise InputError(
                f"{path} has been replaced, and is left as it is ({error}). Start a new manager, "
                "or keep what this one has learned with manager.policy.save(another_file)"
            ) from error
        policy._learner, policy._reward_factor = stored._learner, stored._reward_factor
        for episode in self._unsaved:
            self._teach(episode)

    def _teach(self, episode: Episodes) -> None:
        learn_episode(self.policy._learner, episode, self.policy._reward_factor)
