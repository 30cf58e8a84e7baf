/* Registers ThrongNative with Godot, and runs its calls. */
#include <stdio.h>

#include "native.h"

#ifdef _WIN32
#define PUBLIC __declspec(dllexport)
#else
#define PUBLIC __attribute__((visibility("default")))
#endif

/* A return value of type nil with this usage is any Variant. */
enum { USAGE_NIL_IS_VARIANT = 1 << 17 };

static GDExtensionClassLibraryPtr library;
static GDExtensionInterfaceClassdbRegisterExtensionClass3 register_class;
static GDExtensionInterfaceClassdbRegisterExtensionClassMethod register_method;
static GDExtensionInterfaceClassdbUnregisterExtensionClass unregister_class;
static GDExtensionInterfaceStringNameNewWithLatin1Chars new_name;
static void *class_name;

/* A method returns its result, or null. How it went is asked afterwards. */
static _Thread_local throng_status last_status;
static _Thread_local char last_error[1024];

static throng_status run_status(call *c) {
    c->result = throng_int(last_status);
    return THRONG_OK;
}

static throng_status run_error(call *c) {
    c->result = throng_text(last_error);
    return THRONG_OK;
}

static const method outcomes[] = {{"status", run_status}, {"error", run_error}};

static void dispatch(void *userdata, GDExtensionClassInstancePtr instance, const GDExtensionConstVariantPtr *args, GDExtensionInt count,
                     GDExtensionVariantPtr result, GDExtensionCallError *error) {
    (void)instance;
    (void)error;
    const method *called = userdata;
    call c = {0};
    for (GDExtensionInt i = 0; i < count && i < MOST_ARGUMENTS; i++) {
        c.args[i] = value_of_variant(&c, args[i]);
    }
    throng_status status = c.problem[0] ? THRONG_INVALID : called->run(&c);
    if (called != &outcomes[0] && called != &outcomes[1]) {
        last_status = status;
        if (status != THRONG_OK) {
            (void)snprintf(last_error, sizeof last_error, "%s", c.problem[0] ? c.problem : throng_error());
        }
    }
    if (status == THRONG_OK) {
        set_variant(&c, result, &c.result);
    }
    end_call(&c);
}

/* A StringName is one pointer. Godot keeps those that are made of static text until it ends. */
static void *name_of(const char *text) {
    void *name;
    new_name(&name, text, true);
    return name;
}

static void add_method(const method *added) {
    void *name = name_of(added->name);
    void *empty = NULL;
    GDExtensionPropertyInfo any = {.name = &empty, .class_name = &empty, .hint_string = &empty, .usage = USAGE_NIL_IS_VARIANT};
    GDExtensionClassMethodInfo info = {
        .name = &name,
        .method_userdata = (void *)added,
        .call_func = dispatch,
        .method_flags = GDEXTENSION_METHOD_FLAG_NORMAL | GDEXTENSION_METHOD_FLAG_STATIC | GDEXTENSION_METHOD_FLAG_VARARG,
        .has_return_value = true,
        .return_value_info = &any,
    };
    register_method(library, &class_name, &info);
}

static void initialize(void *userdata, GDExtensionInitializationLevel level) {
    (void)userdata;
    if (level != GDEXTENSION_INITIALIZATION_SCENE) {
        return;
    }
    class_name = name_of("ThrongNative");
    void *parent = name_of("Object");
    register_class(library, &class_name, &parent, &(GDExtensionClassCreationInfo3){.is_abstract = true, .is_exposed = true});
    add_method(&outcomes[0]);
    add_method(&outcomes[1]);
    for (const method *next = methods; next->name; next++) {
        add_method(next);
    }
}

static void deinitialize(void *userdata, GDExtensionInitializationLevel level) {
    (void)userdata;
    if (level == GDEXTENSION_INITIALIZATION_SCENE) {
        unregister_class(library, &class_name);
    }
}

PUBLIC GDExtensionBool throng_godot_init(GDExtensionInterfaceGetProcAddress find, GDExtensionClassLibraryPtr own, GDExtensionInitialization *hooks) {
    library = own;
    register_class = (GDExtensionInterfaceClassdbRegisterExtensionClass3)find("classdb_register_extension_class3");
    register_method = (GDExtensionInterfaceClassdbRegisterExtensionClassMethod)find("classdb_register_extension_class_method");
    unregister_class = (GDExtensionInterfaceClassdbUnregisterExtensionClass)find("classdb_unregister_extension_class");
    new_name = (GDExtensionInterfaceStringNameNewWithLatin1Chars)find("string_name_new_with_latin1_chars");
    *hooks = (GDExtensionInitialization){GDEXTENSION_INITIALIZATION_SCENE, NULL, initialize, deinitialize};
    return throng_abi() == THRONG_ABI && register_class && register_method && unregister_class && load_variants(find);
}
