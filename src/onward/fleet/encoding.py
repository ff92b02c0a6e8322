"""How values and errors are written for Temporal."""

from typing import Any

import msgspec
from temporalio import converter
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure


class _Json(converter.EncodingPayloadConverter):
    @property
    def encoding(self) -> str:
        return "json/plain"

    def to_payload(self, value: Any) -> Payload:
        metadata = {"encoding": self.encoding.encode()}
        return Payload(metadata=metadata, data=msgspec.json.encode(value))

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        return msgspec.json.decode(payload.data, type=type_hint or Any)


class _Payloads(converter.CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(converter.BinaryNullPayloadConverter(), _Json())


class _FailuresWithoutText(converter.DefaultFailureConverter):
    """Keeps an error's type and drops its text, which may quote a path or a prompt."""

    def to_failure(
        self,
        exception: BaseException,
        payload_converter: converter.PayloadConverter,
        failure: Failure,
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        failure.message = failure.stack_trace = ""
        failure.ClearField("cause")


CONVERTER = converter.DataConverter(
    payload_converter_class=_Payloads, failure_converter_class=_FailuresWithoutText
)
