"""Cross-validating configs on the same folds, beside two baselines."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cry_classifier.common.errors import Failure, UsageError, require_extra
from cry_classifier.common.runs import COMPARISON_FILE, library_versions, open_run
from cry_classifier.common.storage import (
    PARTIAL_PREFIX,
    locked,
    read_json,
    short_digest,
    write_file,
    write_json,
)
from cry_classifier.common.units import AnyPath
from cry_classifier.comparison.baselines import MfccSvm, MostFrequent
from cry_classifier.comparison.candidates import (
    Candidate,
    FoldResult,
    Network,
    Workspace,
)
from cry_classifier.comparison.folds import Fold, grouped_folds, published_folds
from cry_classifier.comparison.summary import summarise_comparison
from cry_classifier.config.loading import read_layer
from cry_classifier.config.pipeline import Config, from_layers
from cry_classifier.corpus.clean import failures
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.corpus.prepare import bring_up_to_date
from cry_classifier.corpus.split import with_groups
from cry_classifier.corpus.workdir import WorkdirState, data_folder
from cry_classifier.evaluation.summary import Summary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    metrics: Summary
    report: Path
    failures: list[Failure]
    """Files of the source that could not be read."""


def compare(
    configs: AnyPath | Sequence[AnyPath] = (),
    overrides: Sequence[str] = (),
    *,
    encoders: Sequence[str] = (),
    workdir: AnyPath = ".",
    jobs: int | None = None,
) -> Comparison:
    """Cross-validate each config on what the workdir has prepared, and write JSON and HTML reports.

    Configs are read as `train` reads them, and `overrides` apply to all. The first sets the folds
    and the baselines' data. `encoders` are Hugging Face models to try as `pretrained`.
    What an earlier comparison has already trained on the same fold is not trained again.
    """
    require_extra("train")
    data = data_folder(workdir)
    state = WorkdirState.read(data)
    given = [configs] if isinstance(configs, str | os.PathLike) else list(dict.fromkeys(configs))
    resolved = [state.resolve(config, overrides)[0] for config in given]
    settings = resolved[0] if resolved else state.resolve(None, overrides)[0]
    if not (given or encoders):
        resolved = [settings]
    _check_one_protocol(resolved)

    def cleaned(config: Config) -> Manifest:
        manifest = bring_up_to_date("clean", state, config, data, jobs).cleaned
        assert manifest is not None
        return manifest

    manifests = {config.clean.model_dump_json(): config for config in (settings, *resolved)}
    stages = {key: cleaned(config) for key, config in manifests.items()}
    first = stages[settings.clean.model_dump_json()]
    candidates: list[Candidate] = [
        MostFrequent(settings, first),
        MfccSvm(settings, first),
        *(Network(name, _with_encoder(settings, name), first) for name in dict.fromkeys(encoders)),
        *(
            Network(name, config, stages[config.clean.model_dump_json()])
            for name, config in zip(_names(resolved), resolved, strict=True)
        ),
    ]
    clips, notes = _common_clips(list(stages.values()))
    protocol = settings.augment.protocol
    make_folds = grouped_folds if protocol == "grouped" else published_folds
    folds = make_folds(clips, settings.compare, settings.seed)

    facts = {
        "protocol": protocol,
        "synthetic": first.facts["synthetic"],
        "grouped_by": "speaker" if all(clip.uploader for clip in clips) else "recording",
    }
    key = short_digest([(candidate.name, candidate.identity) for candidate in candidates])
    record = {"kind": "comparison", "candidates": key, **facts}
    with open_run(workdir, "compare", settings, record) as run:
        results = _cross_validate(candidates, folds, data / "compare", run, jobs)
        metrics = summarise_comparison(results, settings, facts)
        metrics["notes"] += notes
        metrics["configs"] = {
            c.name: c.config.model_dump(mode="json") for c in candidates if isinstance(c, Network)
        }

        from cry_classifier.comparison.report import html_report

        write_file(run / "report.html", html_report(metrics))
        write_json(run / COMPARISON_FILE, metrics)
    return Comparison(metrics, run.absolute() / "report.html", failures(first))


def _with_encoder(settings: Config, encoder: str) -> Config:
    """The `pretrained` config with this encoder, on the data of `settings`."""
    pretrained = read_layer("pretrained")
    design = {section: pretrained[section] for section in ("extract", "model", "train")}
    return from_layers(settings.model_dump(), design, {"extract": {"encoder": encoder}})


def _check_one_protocol(configs: Sequence[Config]) -> None:
    is_leaky = any(config.augment.protocol == "published" for config in configs)
    if is_leaky and any(config.augment != configs[0].augment for config in configs):
        raise UsageError(
            "The published protocol splits after augmenting, so only configs with the same "
            "`augment` section can share its folds. Compare the others separately."
        )


def _names(configs: Sequence[Config]) -> list[str]:
    """Two files may have one name."""
    seen = Counter({MostFrequent.name: 1, MfccSvm.name: 1})
    names = []
    for config in configs:
        seen[config.name] += 1
        names.append(config.name + f" ({seen[config.name]})" * (seen[config.name] > 1))
    return names


def _common_clips(stages: Sequence[Manifest]) -> tuple[list[Clip], list[str]]:
    """The clips that every config keeps, less any test split that the source sets aside."""
    kept = [{clip.id for clip in stage.kept()} for stage in stages]
    common = set.intersection(*kept)
    clips = with_groups([clip for clip in stages[0].clips if clip.id in common])
    sealed = {clip.group for clip in clips if clip.split == "test"}
    usable = [clip for clip in clips if clip.group not in sealed]
    notes = []
    if uneven := len(set.union(*kept) - common):
        notes.append(f"Left out {uneven} clips that only some of the configs keep.")
    if sealed:
        notes.append(
            f"Left out the {len(clips) - len(usable)} clips of the source's own test split, "
            "so that it stays a fair test of the model that you choose."
        )
    return usable, notes


def _cross_validate(
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    store: Path,
    run: Path,
    jobs: int | None,
) -> dict[str, list[FoldResult]]:
    results: dict[str, list[FoldResult]] = {candidate.name: [] for candidate in candidates}
    versions = library_versions("scikit-learn")
    for number, fold in enumerate(folds, start=1):
        # The prefix lets a resumed run sweep up what a killed one left.
        with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=run) as scratch:
            for candidate in candidates:
                folder = store / short_digest(candidate.identity, fold.key, versions)
                with locked(folder):
                    result = _stored(folder / "outcome.json")
                    done = " (done before)" if result else ""
                    log.info("Fold %d/%d: %s%s", number, len(folds), candidate.name, done)
                    if not result:
                        workspace = Workspace(Path(scratch), folder / "training", jobs)
                        result = candidate.fit_predict(fold, workspace)
                        write_json(folder / "outcome.json", asdict(result))
                    shutil.rmtree(folder / "training", ignore_errors=True)
                results[candidate.name].append(result)
    return results


def _stored(path: Path) -> FoldResult | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return FoldResult(**read_json(path))
    return None
