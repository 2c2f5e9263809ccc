//! What one thread asks of the texture unit.

use ptx_texture::Geometry;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// At float coordinates, through the sampler.
    Sample,
    /// The texel at integer coordinates.
    Index,
    /// This channel of the four texels that a linear filter would blend.
    Gather(usize),
}

#[derive(Clone, Copy)]
pub enum Detail {
    Base,
    /// The bits of a float, or for [`Mode::Index`] an integer.
    Level(u32),
    /// How the coordinates change along x and y of the screen.
    Gradients([[f32; 3]; 2]),
}

#[derive(Clone, Copy)]
pub struct Fetch {
    pub geometry: Geometry,
    pub mode: Mode,
    /// Whether the instruction's coordinates are `.s32`.
    pub has_integers: bool,
    pub layer: u32,
    /// The bits of each coordinate.
    pub at: [u32; 3],
    pub offset: [i32; 3],
    pub detail: Detail,
    /// Whether it has a depth to compare with, which CUDA's samplers ignore.
    pub compares: bool,
    /// The sample of a multisample texture.
    pub sample: Option<u32>,
}

impl Fetch {
    /// Whether it reaches the unit as a fetch from a row. A one-dimensional array is no row but a
    /// rectangle of height 1, which only the other forms allow for.
    pub fn is_for_linear_memory(&self) -> bool {
        let has_gradients = matches!(self.detail, Detail::Gradients(_));
        self.geometry == Geometry::D1 && (self.has_integers || has_gradients && self.compares)
    }

    /// The offsets that reach the unit, which gets a few bits of each in one word.
    pub fn offsets(&self) -> [i32; 3] {
        let bits = match self.mode {
            Mode::Gather(_) => 6,
            _ => 4,
        };
        let [x, y, z] = self.offset;
        // A row is sampled as a rectangle, and ptxas leaves the upper bits of x where y belongs.
        let y = match (self.geometry, self.mode) {
            (Geometry::D1, Mode::Sample) => x >> bits,
            _ => y,
        };
        [x, y, z].map(|offset| offset << (32 - bits) >> (32 - bits))
    }
}
