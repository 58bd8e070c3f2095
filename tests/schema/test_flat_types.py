from google.protobuf import descriptor_pb2, struct_pb2

from protoloupe.schema import flat_layout as flat
from protoloupe.schema.flat_types import ROOT_ROW, FlatTypes


def test_every_field_and_enum_value_is_found_by_its_number():
    types = FlatTypes(descriptor_pb2.FileDescriptorSet.DESCRIPTOR)
    table = types.table
    assert descriptor_pb2.UninterpretedOption.NamePart.DESCRIPTOR in types.type_rows
    for descriptor, type_row in types.type_rows.items():
        assert flat.find_field(table, type_row, 998) == flat.find_field(table, type_row, 0) == -1
        for field in descriptor.fields:
            row = flat.find_field(table, type_row, field.number)
            assert (types.fields[row].name, table[row + flat.FIELD_KIND]) == (field.name, field.type)
            child = table[row + flat.FIELD_CHILD]
            if field.message_type:
                assert types.layouts[child].descriptor is field.message_type
            for value in field.enum_type.values if field.enum_type else ():
                assert types.enum_values[flat.find_enum_value(table, child, value.number)].name == value.name


def test_maps_oneofs_and_names():
    types = FlatTypes(struct_pb2.Struct.DESCRIPTOR)
    row = flat.find_field(types.table, ROOT_ROW, 1)
    assert types.table[row + flat.FIELD_FLAGS] == flat.IS_REPEATED | flat.IS_MAP
    assert types.table[types.table[row + flat.FIELD_CHILD] + flat.TYPE_FLAGS] == flat.IS_MAP_ENTRY
    value_row = types.type_rows[struct_pb2.Value.DESCRIPTOR]
    assert types.table[flat.find_field(types.table, value_row, 3) + flat.FIELD_ONEOF] == 0
    blob, bounds = types.pack_names({row: field.name.encode() for row, field in types.fields.items()})
    assert blob[bounds[row] : bounds[row + 1]] == b"fields"
