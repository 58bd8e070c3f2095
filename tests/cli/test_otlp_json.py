import json

AS_TRACES = "-t", "ExportTraceServiceRequest"


def spans(text):
    return json.loads(text)["resourceSpans"][0]["scopeSpans"][0]["spans"]


def test_otlp_json_has_integer_enums(cli):
    text = b"resource_spans { scope_spans { spans { kind: SPAN_KIND_SERVER status { code: STATUS_CODE_ERROR } } } }"
    assert spans(cli("convert", text, "--to", "json", *AS_TRACES).out) == [{"kind": 2, "status": {"code": 2}}]
    assert "kind: SPAN_KIND_SERVER" in cli("convert", text, "--to", "text", *AS_TRACES).out


def test_a_new_enum_is_an_integer_and_one_written_as_a_name_stays_so(cli, tmp_path):
    text = b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"kind": "SPAN_KIND_SERVER"}, {"name": "b"}]}]}]}'
    (tmp_path / "t.json").write_bytes(text)
    for index in (0, 1):
        path = f"resource_spans[0].scope_spans[0].spans[{index}].kind"
        assert cli("set", "t.json", path, "SPAN_KIND_CLIENT", "--in-place", *AS_TRACES).status == 0
    assert [span["kind"] for span in spans((tmp_path / "t.json").read_text())] == ["SPAN_KIND_CLIENT", 3]
