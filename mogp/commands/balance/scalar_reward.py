from mogp.envs.wrappers.scalar_reward import ScalarReward

__all__ = ["ScalarReward"]
