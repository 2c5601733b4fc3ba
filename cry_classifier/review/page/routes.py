"""What the page can ask of a session. Each public method of `Routes` is at api/NAME."""

import gzip
import json
import threading
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cry_classifier.annotations.review import Answer, Correction, Verdict
from cry_classifier.common.errors import CryError
from cry_classifier.common.units import Seconds, Span
from cry_classifier.review.page.clips import Clips
from cry_classifier.review.sampling import Window
from cry_classifier.review.session import Session

WINDOWS_AHEAD = 5
READS = ("study", "audit", "figures", "timeline", "scores", "audio", "classes")
WRITES = ("judge", "correct", "label", "set_classes", "undo", "export")

Json = dict[str, Any]
ChangeId = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]


class Routes:
    def __init__(self, session: Session, clips: Clips) -> None:
        self._session, self._clips = session, clips
        self._lock = threading.Lock()

    def all(self) -> list[Route]:
        return [
            Route(f"/api/{name}", self._endpoint(getattr(self, name)), methods=[method])
            for method, names in (("GET", READS), ("POST", WRITES))
            for name in names
        ]

    def study(self) -> Json:
        self._clips.errors.clear()  # A reload tries them again.
        results = self._session.results
        rules = next(iter(results.values())).provenance.rules
        recordings = [
            {
                "id": key,
                "name": result.file,
                "child": result.recording.child,
                "start": result.recording.start and result.recording.start.time.isoformat(),
                "duration": result.duration,
                "cries": len(result.cries),
            }
            for key, result in results.items()
        ]
        return {
            "reviewer": self._session.reviewer,
            "threshold": rules.threshold,
            "boutGap": rules.bout_gap,
            "recordings": recordings,
        }

    def audit(self) -> Json:
        """Nothing in it depends on what the model makes of a window."""
        session, problems = self._session, {}

        @cache
        def can_play(recording: str) -> bool:
            if problem := self._clips.problem(recording):
                problems[session.results[recording].file] = problem
            return not problem

        windows, verdicts = session.next_windows(WINDOWS_AHEAD, can_play), session.verdicts
        standing = set(verdicts)
        given = reversed(session.review.entries(Verdict))
        last = next((verdict for verdict in given if verdict in standing), None)
        return {
            "windows": [vars(window) | {"end": window.end} for window in windows],
            "judged": len(verdicts),
            "last": last and {"id": last.id, "answer": last.answer},
            "passedOver": [f"{name}: {problem}" for name, problem in problems.items()],
        }

    def judge(self, recording: str, start: int, answer: Answer, id: ChangeId) -> Json:
        self._session.judge(Window(recording, start), answer, id)
        return self.audit()

    def figures(self) -> Json:
        return self._session.figures().to_json()

    def audio(self, recording: str, start: Seconds, end: Seconds) -> Response:
        return Response(self._clips.wav(recording, start, end), media_type="audio/wav")

    def timeline(self, recording: str, threshold: float | None = None) -> Json:
        session, timeline = self._session, self._session.timeline(recording)
        made = reversed(session.review.entries(Correction, recording))
        last = next((each for each in made if each.reviewer == session.reviewer), None)
        return {
            "last": last and {"id": last.id, "span": {"start": last.start, "end": last.end}},
            "cries": [
                {"start": cry.start, "end": cry.end, "corrected": cry.by_hand, "label": cry.label}
                for cry in timeline.cries(threshold)
            ],
            "checked": _objects(timeline.checked),
            "unheard": _objects(timeline.not_recorded),
        }

    def scores(self, recording: str) -> Response:
        """A byte a frame, all at once, so that zooming never waits for the server."""
        scores = self._session.timeline(recording).frame_scores
        levels = np.rint(scores.values * 255).astype(np.uint8).tobytes()
        headers = {"Content-Encoding": "gzip", "X-Frame-Seconds": str(scores.frame_seconds)}
        return Response(gzip.compress(levels, 1), 200, headers, "application/octet-stream")

    def correct(
        self, recording: str, start: Seconds, end: Seconds, cries: list[Span], id: ChangeId
    ) -> None:
        self._session.correct(recording, (start, end), cries, id)

    def classes(self) -> Json:
        return {"classes": self._session.classes}

    def set_classes(self, names: list[str], id: ChangeId) -> None:
        self._session.set_classes(names, id)

    def label(
        self, recording: str, start: Seconds, end: Seconds, label: str | None, id: ChangeId
    ) -> None:
        self._session.label(recording, (start, end), label, id)

    def undo(self, undoes: ChangeId, id: ChangeId) -> None:
        self._session.undo(undoes)

    def export(self) -> Json:
        return {"path": str(self._session.export_labels())}

    def _endpoint(self, method: Callable[..., Any]) -> Callable[[Request], Any]:
        checked = validate_call(config=ConfigDict(allow_inf_nan=False))(method)

        def call(arguments: Json) -> Any:
            if method == self.audio:  # It needs no session, and a verdict must not wait for it.
                return checked(**arguments)
            with self._lock:
                return checked(**arguments)

        async def endpoint(request: Request) -> Response:
            try:
                given = await request.json() if request.method == "POST" else request.query_params
                arguments = dict(given)
            except (ValueError, TypeError):
                return _json({"error": "The request is not a JSON object."}, 400)
            try:
                answer = await run_in_threadpool(call, arguments)
            except ValidationError as error:
                fault = error.errors()[0]
                return _json({"error": f"{fault['loc'][0]}: {fault['msg']}."}, 400)
            except CryError as error:
                return _json({"error": str(error)}, 400)
            except OSError as error:
                folder = self._session.review.folder
                return _json({"error": f"{error.strerror or error}, in {folder}."}, 507)
            return answer if isinstance(answer, Response) else _json(answer or {})

        return endpoint


def _objects(spans: list[Span]) -> list[Json]:
    return [{"start": start, "end": end} for start, end in spans]


def _json(content: Json, status: int = 200) -> Response:
    # Starlette's own fails on a file name that is not UTF-8.
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
