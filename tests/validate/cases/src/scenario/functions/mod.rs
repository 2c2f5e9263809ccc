//! Kernels for the C++ functions. NVIDIA's own call says what each must give.

mod addresses;
mod control;
mod values;

use crate::{Case, Form, Function};

pub fn cases(function: Function) -> Vec<Case> {
    let form = Form::of_function(function);
    let special = addresses::case(function, &form).or_else(|| control::case(function, &form));
    let special = special.or_else(|| super::textures::functions::case(function, &form));
    special.map_or_else(|| values::cases(function, &form), |case| vec![case])
}
