"""The figures of Ultes et al. (2017), to be shown beside ours. Nothing is tuned towards them."""

from mogp.commands.study.results import DomainSize, PaperRow

# Constraints, requests, entities; the chosen weight and reward; success, then turns, at the
# standard balance and the chosen one.
_PUBLISHED = {
    "CamRestaurants": ((3, 9, 110), (0.4, 14), (0.888, 0.862), (6.4, 6.3)),
    "CamHotels": ((5, 11, 33), (0.6, 30), (0.751, 0.798), (8.1, 8.2)),
    "SFRestaurants": ((6, 11, 271), (0.7, 47), (0.624, 0.657), (8.5, 9.1)),
    "SFHotels": ((6, 10, 182), (0.6, 30), (0.667, 0.694), (8.0, 8.0)),
    "TV": ((6, 14, 94), (0.6, 30), (0.757, 0.805), (7.4, 7.4)),
    "Laptops": ((11, 21, 126), (0.7, 47), (0.446, 0.546), (7.5, 8.7)),
}
DOMAINS = tuple(_PUBLISHED)


def paper_row(domain: str) -> PaperRow:
    size, (weight, reward), success, turns = _PUBLISHED[domain]
    return PaperRow(
        size=DomainSize(**dict(zip(DomainSize.model_fields, size, strict=True))),
        success_weight=weight,
        success_reward=reward,
        standard_success=success[0],
        chosen_success=success[1],
        standard_turns=turns[0],
        chosen_turns=turns[1],
    )
