/* Variants to values, and back. */
#include "native.h"

#define TYPE(name) GDEXTENSION_VARIANT_TYPE_##name

enum { DEEPEST = 32, MOST_ITEMS = 1 << 17 };

/* Room for any of Godot's types, whose layouts are its own. */
typedef struct opaque {
    uint64_t words[5];
} opaque;

static struct {
    GDExtensionInterfaceVariantGetType type_of;
    GDExtensionInterfaceVariantDestroy destroy;
    GDExtensionInterfaceVariantNewNil new_nil;
    GDExtensionInterfaceVariantNewCopy new_copy;
    GDExtensionInterfaceVariantConstruct construct;
    GDExtensionInterfaceVariantCall call;
    GDExtensionInterfaceVariantGet get;
    GDExtensionInterfaceVariantSet set;
    GDExtensionInterfaceVariantStringify stringify;
    GDExtensionInterfaceGetVariantFromTypeConstructor wrapper;
    GDExtensionInterfaceGetVariantToTypeConstructor unwrapper;
    GDExtensionInterfaceVariantGetPtrDestructor destructor;
    GDExtensionInterfaceStringNewWithUtf8CharsAndLen2 new_string;
    GDExtensionInterfaceStringToUtf8Chars read_string;
    GDExtensionInterfaceStringNameNewWithLatin1Chars new_name;
    GDExtensionInterfacePackedByteArrayOperatorIndex byte_at;
    GDExtensionInterfacePackedByteArrayOperatorIndexConst const_byte_at;
    opaque size, resize, keys;
} godot;

/* The types that travel as maps of numbers, as Go's structs do. Throng knows Vector3 and Quaternion by itself. */
static const struct shape {
    const char *fields;
    GDExtensionVariantType type;
    throng_type numbers;
} shapes[] = {
    {"XY", TYPE(VECTOR2), THRONG_FLOAT},
    {"XY", TYPE(VECTOR2I), THRONG_INT},
    {"XYZ", TYPE(VECTOR3I), THRONG_INT},
    {"RGBA", TYPE(COLOR), THRONG_FLOAT},
};

typedef union parts {
    float reals[4];
    int32_t integers[4];
} parts;

bool load_variants(GDExtensionInterfaceGetProcAddress find) {
#define LOAD(field, name) (godot.field = (__typeof__(godot.field))(void (*)(void))find(name))
    bool found = LOAD(type_of, "variant_get_type") && LOAD(destroy, "variant_destroy") && LOAD(new_nil, "variant_new_nil") &&
                 LOAD(new_copy, "variant_new_copy") && LOAD(construct, "variant_construct") && LOAD(call, "variant_call") && LOAD(get, "variant_get") && LOAD(set, "variant_set") &&
                 LOAD(stringify, "variant_stringify") && LOAD(wrapper, "get_variant_from_type_constructor") &&
                 LOAD(unwrapper, "get_variant_to_type_constructor") && LOAD(destructor, "variant_get_ptr_destructor") &&
                 LOAD(new_string, "string_new_with_utf8_chars_and_len2") && LOAD(read_string, "string_to_utf8_chars") &&
                 LOAD(new_name, "string_name_new_with_latin1_chars") && LOAD(byte_at, "packed_byte_array_operator_index") &&
                 LOAD(const_byte_at, "packed_byte_array_operator_index_const");
    if (found) {
        godot.new_name(&godot.size, "size", true);
        godot.new_name(&godot.resize, "resize", true);
        godot.new_name(&godot.keys, "keys", true);
    }
    return found;
}

static void unwrap(GDExtensionConstVariantPtr variant, void *content) {
    godot.unwrapper(godot.type_of(variant))(content, (GDExtensionVariantPtr)variant);
}

static opaque wrap(GDExtensionVariantType type, const void *content) {
    opaque variant;
    godot.wrapper(type)(&variant, (GDExtensionTypePtr)content);
    return variant;
}

static opaque ask(GDExtensionConstVariantPtr variant, const opaque *method_name, const opaque *argument) {
    opaque answer;
    GDExtensionCallError error;
    GDExtensionConstVariantPtr arguments[] = {argument};
    godot.call((GDExtensionVariantPtr)variant, method_name, arguments, argument ? 1 : 0, &answer, &error);
    return answer;
}

static size_t size_of(GDExtensionConstVariantPtr variant) {
    int64_t size;
    opaque answer = ask(variant, &godot.size, NULL);
    unwrap(&answer, &size);
    return (size_t)size;
}

static opaque item_of(GDExtensionConstVariantPtr variant, const opaque *key) {
    opaque item;
    GDExtensionBool valid;
    godot.get(variant, key, &item, &valid);
    return item;
}

/* ---- From Godot ---- */

/* An Array can hold itself, so a reading counts down what it may still read. */
typedef struct reading {
    call *call;
    size_t items;
    int depth;
} reading;

static throng_value read_variant(reading *r, GDExtensionConstVariantPtr variant);

static throng_value read_text(call *c, GDExtensionConstVariantPtr variant) {
    opaque string = {{0}};
    godot.stringify(variant, &string);
    GDExtensionInt size = godot.read_string(&string, NULL, 0);
    char *text = allocate(c, (size_t)size + 1, 1);
    godot.read_string(&string, text, size);
    godot.destructor(TYPE(STRING))(&string);
    return throng_sized(THRONG_TEXT, text, (size_t)size);
}

static throng_value read_bytes(call *c, GDExtensionConstVariantPtr variant) {
    size_t size = size_of(variant);
    void *bytes = allocate(c, size, 1);
    if (size > 0) {
        opaque array;
        unwrap(variant, &array);
        memcpy(bytes, godot.const_byte_at(&array, 0), size);
        godot.destructor(TYPE(PACKED_BYTE_ARRAY))(&array);
    }
    return throng_bytes(bytes, size);
}

/* Reads an array of any kind. Given a dictionary's keys and the dictionary, it reads that. */
static throng_value read_items(reading *r, GDExtensionConstVariantPtr array, GDExtensionConstVariantPtr dictionary) {
    size_t size = size_of(array);
    if (size > r->items || r->depth >= DEEPEST) {
        complain(r->call, "the value has too many items, or nests too deep");
        return throng_null();
    }
    r->items -= size;
    r->depth++;
    throng_value *items = allocate(r->call, dictionary ? 2 * size : size, sizeof *items);
    throng_value *next = items;
    for (int64_t i = 0; i < (int64_t)size; i++) {
        opaque index = wrap(TYPE(INT), &i);
        opaque item = item_of(array, &index);
        *next++ = read_variant(r, &item);
        if (dictionary) {
            opaque entry = item_of(dictionary, &item);
            *next++ = read_variant(r, &entry);
            godot.destroy(&entry);
        }
        godot.destroy(&item);
    }
    r->depth--;
    return throng_sized(dictionary ? THRONG_MAP : THRONG_ARRAY, items, size);
}

static throng_value read_shape(call *c, GDExtensionConstVariantPtr variant) {
    for (const struct shape *shape = shapes; shape < shapes + COUNT(shapes); shape++) {
        if (shape->type == godot.type_of(variant)) {
            parts p;
            unwrap(variant, &p);
            size_t size = strlen(shape->fields);
            throng_value *items = allocate(c, 2 * size, sizeof *items);
            for (size_t i = 0; i < size; i++) {
                items[2 * i] = throng_sized(THRONG_TEXT, &shape->fields[i], 1);
                items[2 * i + 1] = shape->numbers == THRONG_INT ? throng_int(p.integers[i]) : throng_float(p.reals[i]);
            }
            return throng_map(items, size);
        }
    }
    complain(c, "only null, bools, numbers, strings, Vector2(i), Vector3(i), Quaternion, Color, arrays and dictionaries can be sent");
    return throng_null();
}

static throng_value read_variant(reading *r, GDExtensionConstVariantPtr variant) {
    throng_value value = throng_null();
    parts p;
    GDExtensionVariantType type = godot.type_of(variant);
    switch (type) {
    case TYPE(NIL):
        return value;
    case TYPE(BOOL):
    case TYPE(INT):
    case TYPE(FLOAT):
        value.type = type == TYPE(BOOL) ? THRONG_BOOL : type == TYPE(INT) ? THRONG_INT : THRONG_FLOAT;
        unwrap(variant, &value.as);
        return value;
    case TYPE(STRING):
    case TYPE(STRING_NAME):
    case TYPE(NODE_PATH):
        return read_text(r->call, variant);
    case TYPE(VECTOR3):
        unwrap(variant, &p);
        return throng_vector((throng_vec){p.reals[0], p.reals[1], p.reals[2]});
    case TYPE(QUATERNION):
        unwrap(variant, &p);
        return throng_rotation((throng_quat){p.reals[0], p.reals[1], p.reals[2], p.reals[3]});
    case TYPE(PACKED_BYTE_ARRAY):
        return read_bytes(r->call, variant);
    case TYPE(DICTIONARY): {
        opaque keys = ask(variant, &godot.keys, NULL);
        value = read_items(r, &keys, variant);
        godot.destroy(&keys);
        return value;
    }
    default:
        return type >= TYPE(ARRAY) ? read_items(r, variant, NULL) : read_shape(r->call, variant);
    }
}

throng_value value_of_variant(call *c, GDExtensionConstVariantPtr variant) {
    return read_variant(&(reading){.call = c, .items = MOST_ITEMS}, variant);
}

/* ---- To Godot ---- */

static opaque make_variant(call *c, const throng_value *value);

static opaque make_empty(GDExtensionVariantType type, int64_t size) {
    opaque variant;
    GDExtensionCallError error;
    godot.construct(type, &variant, NULL, 0, &error);
    if (size > 0) {
        opaque argument = wrap(TYPE(INT), &size);
        ask(&variant, &godot.resize, &argument);
    }
    return variant;
}

/* A String ends at a zero, so U+FFFD stands for one. Godot drops a byte order mark in front, so it is given one to drop. */
static opaque make_text(call *c, const throng_value *value) {
    char *text = allocate(c, value->size + 1, 3);
    size_t size = 3;
    memcpy(text, (char[]){'\xef', '\xbb', '\xbf'}, size);
    for (size_t i = 0; i < value->size; i++) {
        size_t length = value->as.text[i] ? 1 : 3;
        memcpy(text + size, value->as.text[i] ? &value->as.text[i] : "\xef\xbf\xbd", length);
        size += length;
    }
    opaque string;
    godot.new_string(&string, text, (GDExtensionInt)size);
    opaque variant = wrap(TYPE(STRING), &string);
    godot.destructor(TYPE(STRING))(&string);
    return variant;
}

static opaque make_bytes(const throng_value *value) {
    opaque variant = make_empty(TYPE(PACKED_BYTE_ARRAY), (int64_t)value->size);
    if (value->size > 0) {
        opaque array;
        unwrap(&variant, &array);
        godot.destroy(&variant); /* Or the first write would copy the array. */
        memcpy(godot.byte_at(&array, 0), value->as.bytes, value->size);
        variant = wrap(TYPE(PACKED_BYTE_ARRAY), &array);
        godot.destructor(TYPE(PACKED_BYTE_ARRAY))(&array);
    }
    return variant;
}

static bool has_shape(const throng_value *map, const struct shape *shape, parts *p) {
    for (size_t i = 0; shape->fields[i]; i++) {
        const throng_value *field = throng_field(map, (char[]){shape->fields[i], 0});
        if (!field || field->type != shape->numbers) {
            return false;
        }
        if (shape->numbers == THRONG_FLOAT) {
            p->reals[i] = (float)field->as.number;
        } else if (field->as.integer >= INT32_MIN && field->as.integer <= INT32_MAX) {
            p->integers[i] = (int32_t)field->as.integer;
        } else {
            return false;
        }
    }
    return true;
}

static opaque make_items(call *c, const throng_value *value) {
    bool map = value->type == THRONG_MAP;
    for (const struct shape *shape = shapes; map && shape < shapes + COUNT(shapes); shape++) {
        parts p;
        if (value->size == strlen(shape->fields) && has_shape(value, shape, &p)) {
            return wrap(shape->type, &p);
        }
    }
    opaque variant = map ? make_empty(TYPE(DICTIONARY), 0) : make_empty(TYPE(ARRAY), (int64_t)value->size);
    const throng_value *next = value->as.items;
    for (int64_t i = 0; i < (int64_t)value->size; i++) {
        opaque key = map ? make_variant(c, next++) : wrap(TYPE(INT), &i);
        opaque item = make_variant(c, next++);
        GDExtensionBool valid;
        godot.set(&variant, &key, &item, &valid);
        godot.destroy(&key);
        godot.destroy(&item);
    }
    return variant;
}

static opaque make_variant(call *c, const throng_value *value) {
    const throng_quat *q = &value->as.quat;
    opaque nil;
    switch (value->type) {
    case THRONG_BOOL:
        return wrap(TYPE(BOOL), &value->as);
    case THRONG_INT:
        return wrap(TYPE(INT), &value->as);
    case THRONG_UINT: /* Too large for an int. */
        return wrap(TYPE(FLOAT), &(double){(double)value->as.natural});
    case THRONG_FLOAT:
        return wrap(TYPE(FLOAT), &value->as);
    case THRONG_TEXT:
        return make_text(c, value);
    case THRONG_RAW:
    case THRONG_BYTES:
        return make_bytes(value);
    case THRONG_VEC:
        return wrap(TYPE(VECTOR3), (float[]){(float)value->as.vec.x, (float)value->as.vec.y, (float)value->as.vec.z});
    case THRONG_QUAT:
        return wrap(TYPE(QUATERNION), (float[]){(float)q->x, (float)q->y, (float)q->z, (float)q->w});
    case THRONG_ARRAY:
    case THRONG_MAP:
        return make_items(c, value);
    default:
        godot.new_nil(&nil);
        return nil;
    }
}

void set_variant(call *c, GDExtensionVariantPtr variant, const throng_value *value) {
    opaque made = make_variant(c, value);
    godot.destroy(variant);
    godot.new_copy(variant, &made);
    godot.destroy(&made);
}
