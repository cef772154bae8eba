"""Balance your own environment: how much wear is a machine's output worth?"""

import gymnasium
from gymnasium.spaces import Discrete

import mogp

GENTLE, FAST, REPAIR = range(3)


class Machine(gymnasium.Env):
    """An ordinary environment. Its one reward is a guess, and `info` holds the terms."""

    observation_space, action_space = Discrete(5), Discrete(3)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.wear = 0
        return self.wear, {}

    def step(self, action: int) -> tuple:
        if action == REPAIR:
            output, upkeep, self.wear = 0.0, -1.0 - self.wear, 0
        else:
            output, upkeep = (3 if action == FAST else 2) * (1 - self.wear / 4), 0.0
            worn = self.np_random.random() < (0.6 if action == FAST else 0.15)
            self.wear = min(4, self.wear + int(worn))
        return self.wear, output + upkeep, False, False, {"output": output, "upkeep": upkeep}


# Now this works too: mogp balance own_environment:Machine-v0 --objectives output,upkeep
gymnasium.register("Machine-v0", Machine, max_episode_steps=40)

if __name__ == "__main__":
    small = {"steps": 4000, "eval_episodes": 30, "seeds": 3}
    result = mogp.balance("Machine-v0", objectives="output,upkeep", require="upkeep>=-8", **small)
    print(result)

    env = mogp.ScalarReward(Machine(), result)  # for any single-objective library
    env.reset(seed=0)
    print("A fast step now earns", env.step(FAST)[1])
