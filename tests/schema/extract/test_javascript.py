"""One schema in the shapes that protobuf-ts, ts-proto, google-protobuf and protobuf.js's JSON give it."""

import json
import re

import pytest

from protoloupe.errors import SchemaError
from protoloupe.schema.extract import extract_from_bytes
from protoloupe.schema.registry import Registry
from tests.schema.extract.samples import facts
from tests.schema.trees import write
from tests.support import oracle_pool

PROTOS = {
    "zoo.proto": """package zoo; import "food.proto"; import "google/protobuf/timestamp.proto";
        message Pen {
          enum Kind { KIND_NONE = 0; KIND_WET = 2; }
          Kind kind = 1; repeated sint32 sides = 2; map<string, Pen> near = 3; farm.Meal.Part lunch = 4;
          oneof door { bytes gate = 5; google.protobuf.Timestamp opens = 6; }
        }""",
    "food.proto": "package farm; message Meal { message Part { fixed64 grams = 1; } }",
}
PROTOBUF_TS = {
    "zoo.ts": """import { Meal_Part as Part } from "./lib/food";
        import { Timestamp } from "./google/protobuf/timestamp";
        export enum Pen_Kind { NONE = 0, WET = 2 }
        class Pen$Type extends MessageType<Pen> { constructor() { super("zoo.Pen", [
          { no: 1, name: "kind", kind: "enum", T: () => ["zoo.Pen.Kind", Pen_Kind, "KIND_"] },
          { no: 2, name: "sides", kind: "scalar", repeat: 1 /*PACKED*/, T: 17 /*SINT32*/, options: { a: { K: 1 } } },
          { no: 3, name: "near", kind: "map", K: 9, V: { kind: "message", T: () => Pen } },
          { no: 4, name: "lunch", kind: "message", T: () => Part },
          { no: 5, name: "gate", kind: "scalar", oneof: "door", T: 12 },
          { no: 6, name: "opens", kind: "message", oneof: "door", T: () => Timestamp }
        ]); } }
        export const Pen = new Pen$Type();""",
    "lib/food.js": """x=`it's`;var a=class extends w{constructor(){super("farm.Meal",[])}},Meal=new a,
        b=class extends w{constructor(){super("farm.Meal.Part",[{no:1,name:"grams",kind:"scalar",T:6}])}},
        Meal_Part=new b;y='';""",
}
TS_PROTO = {
    "zoo.ts": """import { Meal_Part } from "./lib/food";
        import { Timestamp } from "./google/protobuf/timestamp";
        export const protobufPackage = "zoo";
        export interface Pen { kind: Pen_Kind; sides: number[]; }
        export enum Pen_Kind { KIND_NONE = 0, KIND_WET = 2, UNRECOGNIZED = -1, }
        export const Pen: MessageFns<Pen> = { encode(message, writer) { writer.uint32(18).fork(); },
          decode(input) { const tag = reader.uint32(); switch (tag >>> 3) {
            case 1: { if (tag !== 8) { break; } message.kind = reader.int32() as any; continue; }
            case 2: { const end2 = reader.uint32() + reader.pos; message.sides.push(reader.sint32()); continue; }
            case 3: { const e = Pen_NearEntry.decode(reader, reader.uint32()); message.near[e.key] = e.value; }
            case 4: message.lunch = Meal_Part.decode(reader, reader.uint32()); break;
            case 5: message.door = { $case: "gate", gate: reader.bytes() }; break;
            case 6: message.door = { $case: "opens", value: from(Timestamp.decode(reader, reader.uint32())) }; break;
        } } };
        export const Pen_NearEntry = { encode(message) {}, decode(input) { switch (tag >>> 3) {
            case 1: message.key = reader.string(); break;
            case 2: message.value = Pen.decode(reader, reader.uint32()); break;
        } } };""",
    "lib/food.js": """exports.protobufPackage = "farm";
        exports.Meal = { encode(_) {} };
        exports.Meal_Part = { encode(message) {}, decode(input) { switch (tag >>> 3) {
            case 1: message.grams = longToNumber(reader.fixed64()); break;
        } } };""",
}
GOOGLE_PROTOBUF = {
    "zoo_pb.js": """var food_pb = require('./lib/food_pb.js');
        var time_pb = require('google-protobuf/google/protobuf/timestamp_pb.js');
        proto.zoo.Pen.DoorCase = { DOOR_NOT_SET: 0, GATE: 5, OPENS: 6 };
        proto.zoo.Pen.deserializeBinaryFromReader = function(msg, reader) { switch (field) {
          case 1: msg.setKind(reader.readEnum()); break;
          case 2: reader.readPackableSint32Into(msg.getSidesList()); break;
          case 3: var value = msg.getNearMap(); reader.readMessage(value, function(message, reader) {
            jspb.Map.deserializeBinary(message, reader, jspb.BinaryReader.prototype.readString,
              jspb.BinaryReader.prototype.readMessage, proto.zoo.Pen.deserializeBinaryFromReader); }); break;
          case 4: reader.readMessage(value,food_pb.Meal.Part.deserializeBinaryFromReader); msg.setLunch(value); break;
          case 5: msg.setGate(reader.readBytes()); break;
          case 6: reader.readMessage(value,time_pb.Timestamp.deserializeBinaryFromReader); msg.setOpens(value); break;
        } };
        proto.zoo.Pen.serializeBinaryToWriter = function(message, writer) { writer.writePackedSint32(2, f); };
        proto.zoo.Pen.Kind = { KIND_NONE: 0, KIND_WET: 2 };
        /**
         * optional Kind kind = 1;
         * @return {!proto.zoo.Pen.Kind}
         */
        proto.zoo.Pen.prototype.getKind = function() {};""",
    "lib/food_pb.js": """proto.farm.Meal.deserializeBinaryFromReader=function(e,t){};
        proto.farm.Meal.Part.deserializeBinaryFromReader=function(e,t){
        if(1===t.getFieldNumber()){var r=t.readFixed64String();e.setGrams(r)}};o.object.extend(n,proto.farm);""",
}
PEN = {
    "oneofs": {"door": {"oneof": ["gate", "opens"]}},
    "fields": {
        "kind": {"type": "Kind", "id": 1},
        "sides": {"rule": "repeated", "type": "sint32", "id": 2},
        "near": {"keyType": "string", "type": "Pen", "id": 3},
        "lunch": {"type": "farm.Meal.Part", "id": 4},
        "gate": {"type": "bytes", "id": 5},
        "opens": {"type": "google.protobuf.Timestamp", "id": 6},
    },
    "nested": {"Kind": {"values": {"KIND_NONE": 0, "KIND_WET": 2}}},
}
MEAL = {"fields": {}, "nested": {"Part": {"fields": {"grams": {"type": "fixed64", "id": 1}}}}}
PACKAGES = {"zoo": {"nested": {"Pen": PEN}}, "farm": {"nested": {"Meal": MEAL}}}
JSON = {"bundle.json": json.dumps({"nested": PACKAGES})}
JSON_MODULE = {"bundle.js": "root.addJSON(" + re.sub(r'"(\w+)":', r"\1:", json.dumps(PACKAGES)) + ");"}
SOURCES = {"protobuf-ts": PROTOBUF_TS, "ts-proto": TS_PROTO, "google": GOOGLE_PROTOBUF, "json": JSON, "js": JSON_MODULE}
NAMES = ("zoo.Pen", "farm.Meal.Part")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    pool = oracle_pool(write(tmp_path_factory.mktemp("protos"), PROTOS))
    return facts(map(pool.FindMessageTypeByName, NAMES), str, "is_packed")


@pytest.mark.parametrize("generator", SOURCES)
def test_the_fields_are_those_of_the_proto_files(tmp_path, expected, generator):
    registry = Registry.load([write(tmp_path, {name: text.encode() for name, text in SOURCES[generator].items()})])
    assert facts(map(registry.lookup, NAMES), str, "is_packed") == expected
    pen = registry.lookup("zoo.Pen")
    assert [pen.fields_by_name[name].message_type.full_name for name in ("lunch", "opens")] == [
        "farm.Meal.Part",
        "google.protobuf.Timestamp",
    ]
    assert len(registry.problems) == 1  # what this kind of source cannot tell


@pytest.mark.parametrize("generator", ["protobuf-ts", "ts-proto", "google"])
def test_cut_code_gives_its_whole_fields_with_a_warning(generator):
    name, text = next(iter(SOURCES[generator].items()))
    extracted = extract_from_bytes(text[: text.lower().index("lunch")].encode(), name)
    assert [field.name for field in extracted.files[0].message_type[0].field] == ["kind", "sides", "near"]
    assert any("cut short" in warning for warning in extracted.warnings)


def test_json_that_is_not_a_sound_descriptor_is_named():
    with pytest.raises(SchemaError, match="not a sound one"):
        extract_from_bytes(b'{"nested": {"A": {"fields": {"a": {"type": 3, "id": 1}}}}}', "a.json")
