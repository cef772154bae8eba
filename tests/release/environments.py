"""The environments of the stored files. They stay as they are, or the answers no longer apply."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import mogp


class Machine(gymnasium.Env):
    """Discrete observations, actions that start at 1, and the reward's terms in `info`."""

    observation_space, action_space = Discrete(4), Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear = self.time = 0
        return self.wear, {}

    def step(self, action):
        if action == 3:
            output, upkeep, self.wear = 0.0, -1.0 - self.wear, 0
        else:
            output, upkeep = (1 + action) * (1 - self.wear / 3), 0.0
            self.wear = min(3, self.wear + int(self.np_random.random() < 0.3 * action))
        self.time += 1
        terms = {"output": float(output), "upkeep": upkeep}
        return self.wear, output + upkeep, False, self.time == 8, terms


class Slide(gymnasium.Env):
    """Continuous observations: push a puck to the right, at a cost in effort."""

    observation_space, action_space = Box(-2, 2, (2,)), Discrete(3)
    objective_names = ("position", "effort")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = self.np_random.uniform(-0.5, 0.5, 2), 0
        return self.state.astype(np.float32), {}

    def step(self, action):
        speed = 0.8 * self.state[1] + 0.3 * (action - 1)
        self.state = np.clip([self.state[0] + 0.3 * speed, speed], -2, 2)
        self.time += 1
        reward = np.array([self.state[0], -abs(action - 1)], float)
        return self.state.astype(np.float32), reward, self.time == 8, False, {}


class Offers(gymnasium.Env):
    """Opts in to the `shared` learner."""

    observation_space, action_space = Box(0, 1, (7,)), Discrete(3)
    objective_names = ("quality", "price")
    structure = mogp.Structure(
        state=(0, 7),
        shared=(0, 1),
        action_groups=(0, 0, 0),
        action_features=((1, 2), (3, 4), (5, 6)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.append(1, self.np_random.random(6)).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        quality, price = self.seen[1 + 2 * action :][:2]
        return self.seen, np.array([quality, -price]), True, False, {}
