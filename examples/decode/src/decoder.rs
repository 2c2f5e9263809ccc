//! The decode loop: one step is captured as a graph, which then runs once for each token.

use ptx_host::{Buffer, Device, Launch, Result, ViewMut};

use crate::Kernels;
use crate::kernels::CacheArgs;
use crate::model::{CONTEXT, HIDDEN, LAYERS, Layer, Model, VOCABULARY, WIDTH};

type Vector = Buffer<f32>;

/// A stream, and the kernels on it.
struct Queue {
    stream: Device,
    kernels: Kernels,
}

impl Queue {
    /// `y = w x`, plus any residual.
    fn project(
        &self,
        w: &Vector,
        x: &Vector,
        residual: Option<&Vector>,
        y: &mut Vector,
    ) -> Result<()> {
        let w = (w, [y.len(), x.len()]);
        self.kernels.project(Launch::auto(), w, x, residual, y)
    }

    fn rms_norm(&self, x: &Vector, gain: &Vector, y: &mut Vector) -> Result<()> {
        self.kernels.rms_norm(Launch::new(1, 64), x, gain, y)
    }
}

/// The streams, and all that a step writes but the cache.
struct Step {
    main: Queue,
    /// For what does not depend on the main stream's current work.
    side: Queue,
    position: Buffer<u32>,
    /// The residual stream, before attention and after it.
    x: Vector,
    middle: Vector,
    normed: Vector,
    query: Vector,
    entry: Vector,
    attended: Vector,
    gate: Vector,
    up: Vector,
}

impl Step {
    fn new(device: &Device) -> Result<Self> {
        let kernels = Kernels::new(device)?;
        let queue = |stream: Device| Queue {
            kernels: kernels.on(&stream),
            stream,
        };
        Ok(Step {
            main: queue(device.new_stream()?),
            side: queue(device.new_stream()?),
            position: device.zeros(1)?,
            x: device.zeros(WIDTH)?,
            middle: device.zeros(WIDTH)?,
            normed: device.zeros(WIDTH)?,
            query: device.zeros(WIDTH)?,
            entry: device.zeros(WIDTH)?,
            attended: device.zeros(WIDTH)?,
            gate: device.zeros(HIDDEN)?,
            up: device.zeros(HIDDEN)?,
        })
    }

    /// Queues one layer. `cache` is its part: the keys, and then the values.
    fn layer(&mut self, layer: &Layer<Vector>, mut cache: ViewMut<'_, f32>) -> Result<()> {
        let Layer {
            gains,
            attention: [q, k, v, o],
            network: [gate, up, down],
        } = layer;
        let (main, side) = (&self.main, &self.side);
        let (mut keys, mut values) = cache.split_at_mut(CONTEXT * WIDTH);

        main.rms_norm(&self.x, &gains[0], &mut self.normed)?;
        side.stream.join(&main.stream)?;
        main.project(q, &self.normed, None, &mut self.query)?;
        for (w, cache) in [(k, &mut keys), (v, &mut values)] {
            side.project(w, &self.normed, None, &mut self.entry)?;
            (side.kernels).append(
                Launch::for_elements(WIDTH),
                &self.entry,
                &self.position,
                cache,
            )?;
        }
        main.stream.join(&side.stream)?;
        let cache = CacheArgs {
            keys: (&keys, [CONTEXT, WIDTH]),
            values: (&values, [CONTEXT, WIDTH]),
        };
        (main.kernels).attend(
            Launch::auto(),
            &self.query,
            cache,
            &self.position,
            &mut self.attended,
        )?;
        main.project(o, &self.attended, Some(&self.x), &mut self.middle)?;

        main.rms_norm(&self.middle, &gains[1], &mut self.normed)?;
        side.stream.join(&main.stream)?;
        main.project(gate, &self.normed, None, &mut self.gate)?;
        side.project(up, &self.normed, None, &mut self.up)?;
        main.stream.join(&side.stream)?;
        (main.kernels).swiglu(Launch::for_elements(HIDDEN), &self.gate, &mut self.up)?;
        main.project(down, &self.up, Some(&self.middle), &mut self.x)
    }
}

/// The prompt and the tokens that follow it, and the logits after each but the last.
pub fn generate(
    device: &Device,
    model: &Model<Vector>,
    prompt: &[u32],
) -> Result<(Vec<u32>, Vec<Vec<f32>>)> {
    let mut step = Step::new(device)?;
    let mut cache = device.zeros(LAYERS * 2 * CONTEXT * WIDTH)?;
    let (mut tokens, mut logits) = (device.zeros(CONTEXT + 1)?, device.zeros(VOCABULARY)?);
    tokens.slice_mut(..prompt.len()).copy_from(prompt)?;

    let (stream, kernels) = (step.main.stream.clone(), step.main.kernels.clone());
    let graph = stream.capture(|| {
        let (words, places) = (
            (&model.words, [VOCABULARY, WIDTH]),
            (&model.places, [CONTEXT, WIDTH]),
        );
        let all = Launch::for_elements(WIDTH);
        kernels.embed(all, &tokens, &step.position, words, places, &mut step.x)?;
        for (layer, cache) in model
            .layers
            .iter()
            .zip(cache.chunks_mut(2 * CONTEXT * WIDTH))
        {
            step.layer(layer, cache)?;
        }
        step.main.rms_norm(&step.x, &model.gain, &mut step.normed)?;
        step.main
            .project(&model.words, &step.normed, None, &mut logits)?;
        let (warp, given) = (Launch::new(1, 32), prompt.len() as u32);
        kernels.advance(warp, &logits, given, &mut tokens, &mut step.position)
    })?;

    // The device picks each token, so the host queues every step before it waits for any.
    let copies = (0..CONTEXT).map(|_| device.alloc_pinned(VOCABULARY));
    let mut copies = copies.collect::<Result<Vec<_>>>()?;
    for copy in &mut copies {
        graph.launch()?;
        stream.memcpy_dtoh(&logits, copy)?;
    }
    let logits = copies.iter().map(|copy| Ok(copy.as_slice()?.to_vec()));
    Ok((tokens.to_vec()?, logits.collect::<Result<_>>()?))
}
