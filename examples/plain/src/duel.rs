//! Runs a kernel and its twin on the same buffers, and compares their results.

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice};
use ptx_host::{Buffer, Device, Launch, Module};
use ptx_sys::DeviceCopy;

use crate::Kernels;

/// Both modules, on one device.
pub struct Rivals {
    /// The kernels in Rust.
    pub kernels: Kernels,
    /// Those of `twins/all.cu`.
    pub twins: Module,
    /// How large their problems are.
    pub size: Size,
}

/// How large a problem is.
#[derive(Clone, Copy)]
pub enum Size {
    /// It fills a GPU.
    Timed,
    /// The emulator runs it at once.
    Small,
}

/// Whose kernel runs.
#[derive(Clone, Copy)]
pub enum Side {
    /// That of `kernels`.
    Rust,
    /// That of `twins`.
    Cpp,
}

/// A problem that both sides can solve.
pub trait Duel {
    /// Queues one side's kernel.
    fn launch(&mut self, side: Side) -> Result<()>;

    /// Runs each side on a cleared output, and fails unless they agree.
    fn check(&mut self) -> Result<()>;
}

/// How alike two results must be.
#[derive(Clone, Copy)]
pub(crate) enum Agreement {
    Exact,
    /// Floats may differ by this part of the largest, since each compiler fuses other products.
    Rounded(f32),
    /// Words are equal, or floats close, but for the one in 50 where a rounding turns a branch.
    Mostly,
}

/// A twin's argument.
pub(crate) trait Argument {
    fn bytes(&self) -> Vec<u8>;
}

impl<T> Argument for Buffer<T> {
    fn bytes(&self) -> Vec<u8> {
        self.address().to_le_bytes().into()
    }
}

/// A size is an `int` there.
impl Argument for usize {
    fn bytes(&self) -> Vec<u8> {
        let size = i32::try_from(*self).expect("every problem fits");
        size.to_le_bytes().into()
    }
}

impl<T: Pod, const N: usize> Argument for [T; N] {
    fn bytes(&self) -> Vec<u8> {
        cast_slice(self).into()
    }
}

/// A launch of a twin, but for its last argument.
pub(crate) struct Twin {
    name: &'static str,
    launch: Launch,
    arguments: Vec<Vec<u8>>,
}

impl Twin {
    /// # Safety
    /// The twin takes these, and keeps within them and its duel's output. The duel keeps the buffers.
    pub unsafe fn new(name: &'static str, launch: Launch, arguments: &[&dyn Argument]) -> Self {
        Twin {
            name,
            launch,
            arguments: arguments.iter().map(|argument| argument.bytes()).collect(),
        }
    }
}

impl Rivals {
    pub(crate) fn device(&self) -> &Device {
        self.twins.device()
    }

    pub(crate) fn choose<T>(&self, timed: T, small: T) -> T {
        match self.size {
            Size::Timed => timed,
            Size::Small => small,
        }
    }

    /// A duel whose output has `length` elements, none with padding.
    pub(crate) fn duel<'a, T: DeviceCopy + 'a>(
        &'a self,
        length: usize,
        agreement: Agreement,
        twin: Twin,
        rust: impl Fn(&Kernels, &mut Buffer<T>) -> ptx_host::Result<()> + 'a,
    ) -> Result<Box<dyn Duel + 'a>> {
        Ok(Box::new(Pair {
            rivals: self,
            output: self.device().zeros(length)?,
            agreement,
            twin,
            rust,
        }))
    }
}

struct Pair<'a, T, F> {
    rivals: &'a Rivals,
    output: Buffer<T>,
    agreement: Agreement,
    twin: Twin,
    rust: F,
}

impl<T: DeviceCopy, F: Fn(&Kernels, &mut Buffer<T>) -> ptx_host::Result<()>> Pair<'_, T, F> {
    /// The words that one side writes.
    fn result(&mut self, side: Side) -> Result<Vec<u32>> {
        let device = self.rivals.device();
        self.output = device.zeros(self.output.len())?;
        self.launch(side)?;
        let words = self.output.len() * size_of::<T>() / 4;
        // SAFETY: the output has so many words, and nothing else uses it meanwhile.
        Ok(unsafe { device.borrow_raw(self.output.address(), words) }.to_vec()?)
    }
}

impl<T: DeviceCopy, F: Fn(&Kernels, &mut Buffer<T>) -> ptx_host::Result<()>> Duel
    for Pair<'_, T, F>
{
    fn launch(&mut self, side: Side) -> Result<()> {
        if let Side::Rust = side {
            return Ok((self.rust)(&self.rivals.kernels, &mut self.output)?);
        }
        let (
            Twin {
                name,
                launch,
                arguments,
            },
            output,
        ) = (&self.twin, self.output.bytes());
        let arguments: Vec<&[u8]> = arguments
            .iter()
            .chain([&output])
            .map(Vec::as_slice)
            .collect();
        // SAFETY: the contract of `Twin::new`.
        Ok(unsafe { self.rivals.twins.launch(name, *launch, &arguments) }?)
    }

    fn check(&mut self) -> Result<()> {
        let (ours, theirs) = (self.result(Side::Rust)?, self.result(Side::Cpp)?);
        compare(&ours, &theirs, self.agreement)
    }
}

fn compare(ours: &[u32], theirs: &[u32], agreement: Agreement) -> Result<()> {
    ensure!(
        theirs.iter().any(|&word| word != theirs[0]),
        "the twin's results are all the same"
    );
    let floats: &[f32] = cast_slice(theirs);
    let largest = floats.iter().fold(0f32, |most, x| most.max(x.abs()));
    let (part, allowed) = match agreement {
        Agreement::Exact => (None, 0),
        Agreement::Rounded(part) => (Some(part), 0),
        Agreement::Mostly => (Some(1e-3), ours.len() / 50),
    };
    let agrees = |&i: &usize| match part {
        None => ours[i] == theirs[i],
        Some(part) => (f32::from_bits(ours[i]) - floats[i]).abs() <= part * largest,
    };
    if let Some(i) = (0..ours.len()).filter(|i| !agrees(i)).nth(allowed) {
        anyhow::bail!(
            "word {i} is {:#x}, and the twin's is {:#x}",
            ours[i],
            theirs[i]
        );
    }
    Ok(())
}

#[test]
fn a_difference_beyond_the_agreement_fails() {
    let theirs: Vec<u32> = (0..100).map(|i| (i as f32).to_bits()).collect();
    let passes = |count: usize, error: f32, agreement| {
        let mut ours = theirs.clone();
        (0..count).for_each(|i| ours[i] = (i as f32 + error).to_bits());
        compare(&ours, &theirs, agreement).is_ok()
    };
    assert!(passes(0, 0.0, Agreement::Exact) && !passes(1, 1e-6, Agreement::Exact));
    assert!(passes(99, 0.05, Agreement::Rounded(1e-3)));
    assert!(
        !passes(1, 0.2, Agreement::Rounded(1e-3)) && !passes(1, f32::NAN, Agreement::Rounded(1e-3))
    );
    assert!(passes(2, 9.0, Agreement::Mostly) && !passes(3, 9.0, Agreement::Mostly));
    assert!(compare(&[0; 4], &[0; 4], Agreement::Exact).is_err());
}
