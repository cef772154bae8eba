"""Run a trained policy inside your own dialogue system."""

import mogp

mogp.train("CamRestaurants", out="policy.npz")
manager = mogp.DialogueManager("CamRestaurants", "policy.npz")

# What your language understanding makes of each turn: acts, with their probabilities.
turns = [
    [("inform(food=italian)", 0.55), ("inform(food=indian)", 0.3)],
    [("inform(food=italian, area=centre)", 0.9)],
    [("inform(pricerange=dontcare)", 0.95)],
    [("request(phone)", 0.9)],
    [("bye()", 1.0)],
]
for heard in turns:
    reply = manager.respond(heard, weights=0.7)  # the weights may change from turn to turn
    mean, std = reply.values[reply.action]
    print(f"User:   {heard[0][0]}\nSystem: {reply.act}  (worth {mean:.1f} +/- {std:.1f})")
