"""A prediction in words that are no surer than the model has earned."""

from cry_classifier.inference.classifier import ClassifierInfo
from cry_classifier.inference.prediction import Prediction


def headline(prediction: Prediction) -> str:
    is_cry_model = prediction.cry_score is not None
    if not prediction.cry:
        return "no cry" if is_cry_model else "no cry: silence"
    if prediction.confident:
        return f"crying; {prediction.label}" if is_cry_model else str(prediction.label)
    return "crying; reason unsure" if is_cry_model else "class unsure"


def measurements(prediction: Prediction) -> str:
    """What is true whatever the classifier's skill. Empty if there is no cry."""
    if not prediction.cry_seconds:
        return ""
    amount = f"{prediction.cry_seconds:.1f} s of crying in {prediction.duration:.1f} s"
    pitch = prediction.pitch_median
    return f"{amount}, at a pitch of about {round(pitch, -1):.0f} Hz" if pitch else amount


def failed_its_test(info: ClassifierInfo) -> bool:
    """Whether it was scored on unseen recordings, and did not clearly beat the base rates."""
    bound = info.skill.lower_bound if info.skill else None
    return info.protocol == "grouped" and bound is not None and bound <= 0


def no_skill(info: ClassifierInfo) -> list[str]:
    """Two sentences: that the model has shown no skill, and what the base rates say instead."""
    noun, task = ("reason", "why a baby cries") if info.cry_check else ("class", "classes apart")
    if failed_its_test(info):
        verdict = f"This model cannot tell {task}: in its test it did not clearly beat guessing."
    else:
        verdict = f"This model is not known to tell {task}: it has had no fair test."
    top = max(info.base_rates)
    names = [name for name, rate in zip(info.classes, info.base_rates, strict=True) if rate == top]
    commonest = f"the commonest {noun} was {names[0]} ({top:.0%})"
    if len(names) > 1:
        commonest = f"no {noun} made up more than {top:.0%}"
    return [verdict, f"In the recordings that it learned from, {commonest}."]
