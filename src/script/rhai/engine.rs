//! Prepares an engine: its limits, the `pi` module, and `import`.

use std::{
    any::TypeId,
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use rhai::{
    Dynamic, Engine, EvalAltResult, FuncRegistration, Module, ModuleResolver, NativeCallContext, OptimizationLevel,
    Position, RhaiFunc, Scope,
    packages::{Package, StandardPackage},
};

use super::{
    Outcome, Running, captured,
    convert::{Bound, CALL_BOUND, Unbuilt},
};
use crate::script::{Native, Value, api, meter::Meter};

/// How many operations run between two looks at the clock. One can take long, on a large array.
const CHECK_EVERY: u64 = 64;
const MAX_CALL_DEPTH: usize = 100;
const MAX_EXPRESSION_DEPTH: usize = 128;
/// The most arguments that a handle's function takes, with the handle and the function itself.
const MAX_ARGUMENTS: usize = 8;

/// Built when the first Rhai script loads, and shared by all.
static STANDARD: LazyLock<Arc<Module>> = LazyLock::new(|| StandardPackage::new().as_shared_module());
static OURS: LazyLock<Arc<Module>> = LazyLock::new(|| globals().into());
static PI: LazyLock<Arc<Module>> = LazyLock::new(|| pi().into());

pub fn new(meter: &Meter) -> Engine {
    let log = |text: &str| Running::current().state.script.log.write(text);
    let mut engine = Engine::new_raw();
    engine
        .register_global_module(STANDARD.clone())
        .register_global_module(OURS.clone())
        .register_static_module("pi", PI.clone())
        .set_module_resolver(Resolver)
        .set_optimization_level(OptimizationLevel::None)
        .set_max_call_levels(MAX_CALL_DEPTH)
        .set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH)
        // Rhai does not count its memory, so the limit holds for each value.
        .set_max_string_size(meter.memory)
        .set_max_array_size(meter.memory / size_of::<Dynamic>())
        .set_max_map_size(meter.memory / size_of::<(String, Dynamic)>())
        .on_var(|name, _, context| captured::resolve(name, context.scope()))
        .on_print(log)
        .on_debug(move |text, _, _| log(text))
        .on_progress(|count| if count % CHECK_EVERY == 0 { Running::current().check() } else { None });
    engine
}

/// Adds a function that takes up to `most` arguments of any type.
fn add(
    module: &mut Module,
    name: &str,
    most: usize,
    body: impl Fn(&NativeCallContext, &mut [&mut Dynamic]) -> Outcome<Dynamic> + Send + Sync + 'static,
) {
    let func = Arc::new(move |context: Option<NativeCallContext>, arguments: &mut [&mut Dynamic]| {
        body(&context.expect("the function asks for its context"), arguments)
    });
    for count in 0..=most {
        let func = RhaiFunc::Pure { func: func.clone(), has_context: true, is_pure: true, is_volatile: true };
        FuncRegistration::new(name).set_into_module_raw(module, vec![TypeId::of::<Dynamic>(); count], func);
    }
}

fn call(name: &str, native: &Native, context: &NativeCallContext, arguments: &mut [&mut Dynamic]) -> Outcome<Dynamic> {
    let running = Running::current();
    let (state, cx, at) = (&running.state, &running.call.cx, context.call_position());
    let arguments = arguments.iter_mut().map(|it| state.to_value(it.take(), context.global_runtime_state()));
    let result = arguments.collect::<anyhow::Result<Vec<_>>>().and_then(|arguments| match native {
        Native::Now(body) => body(cx, arguments),
        Native::Waits(body) => running.wait(body(cx.clone(), arguments)),
    });
    match (running.check(), result) {
        (Some(why), _) => Err(EvalAltResult::ErrorTerminated(why, at).into()),
        (None, Ok(value)) => Ok(state.to_rhai("function", value)),
        (None, Err(error)) => Err(EvalAltResult::ErrorRuntime(format!("{name}: {error:#}").into(), at).into()),
    }
}

fn pi() -> Module {
    let (mut pi, mut namespaces) = (Module::new(), BTreeMap::<&str, Module>::new());
    for def in api::functions() {
        let (module, name) = match def.name.split_once('.') {
            Some((namespace, name)) => (namespaces.entry(namespace).or_default(), name),
            None => (&mut pi, def.name),
        };
        let (full, native) = (format!("pi::{}", def.name.replace('.', "::")), Native::from(def.body));
        // With one too many, the function itself can say what it takes.
        add(module, name, def.params.len() + 1, move |context, arguments| call(&full, &native, context, arguments));
    }
    for (name, module) in namespaces {
        pi.set_sub_module(name, module);
    }
    pi.set_var("null", ()).set_id("pi").build_index();
    pi
}

fn globals() -> Module {
    let mut module = Module::new();
    // The function comes first, or second after the handle whose method it is.
    add(&mut module, CALL_BOUND, MAX_ARGUMENTS, |context, arguments| {
        let at = arguments.iter().position(|it| it.is::<Bound>()).ok_or("this is not a function to call by name")?;
        let Bound { name, native } = arguments[at].clone_cast();
        call(&name, &native, context, &mut arguments[at + 1..])
    });
    for name in ["to_string", "to_debug", "print", "debug"] {
        module.set_native_fn(name, |field: Unbuilt| Ok(format!("{:?}", Value::Lazy(field.0))));
    }
    let refusal = "sleep cannot be aborted; use pi::sleep(milliseconds)";
    module.set_native_fn("sleep", move |_: i64| Err::<(), _>(refusal.into()));
    module.set_native_fn("sleep", move |_: f64| Err::<(), _>(refusal.into()));
    module
}

/// Finds modules as Lua's `require` does, and runs each once.
struct Resolver;

impl ModuleResolver for Resolver {
    fn resolve(&self, engine: &Engine, _: Option<&str>, name: &str, at: Position) -> Outcome<Arc<Module>> {
        let state = Running::current().state.clone();
        let fault = |text: String| EvalAltResult::ErrorRuntime(text.into(), at);
        let found = state.script.sources.module(name.strip_suffix(".rhai").unwrap_or(name), "rhai", Vec::new());
        let (path, text) = found.map_err(|error| fault(format!("{error:#}")))?;
        let known = state.modules.lock().get(&path).cloned();
        if let Some(known) = known {
            return Ok(
                known.ok_or_else(|| fault(format!("module \"{name}\" imports itself, directly or through others")))?
            );
        }
        state.modules.lock().insert(path.clone(), None);
        let module = state.compile(&path, &text).and_then(|ast| Module::eval_ast_as_new(Scope::new(), &ast, engine));
        let mut modules = state.modules.lock();
        modules.remove(&path);
        let module =
            Arc::new(module.map_err(|error| EvalAltResult::ErrorInModule(path.display().to_string(), error, at))?);
        modules.insert(path, Some(module.clone()));
        Ok(module)
    }
}
