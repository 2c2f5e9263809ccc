//! How many texels there are, and how they are arranged.

/// The kinds of texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Geometry {
    /// A row.
    D1,
    /// A rectangle.
    D2,
    /// A volume.
    D3,
    /// Six squares, in the order +x, -x, +y, -y, +z, -z.
    Cube,
    /// Layers of rows.
    Layered1,
    /// Layers of rectangles.
    Layered2,
    /// Layers of cubemaps.
    LayeredCube,
}

impl Geometry {
    /// Every one.
    pub const ALL: [Geometry; 7] = {
        use Geometry::*;
        [D1, D2, D3, Cube, Layered1, Layered2, LayeredCube]
    };

    /// Its modifier in PTX.
    pub const fn name(self) -> &'static str {
        ["1d", "2d", "3d", "cube", "a1d", "a2d", "acube"][self as usize]
    }

    /// The dimensions of one layer or face.
    pub const fn rank(self) -> usize {
        match self {
            Geometry::D1 | Geometry::Layered1 => 1,
            Geometry::D3 => 3,
            _ => 2,
        }
    }

    /// Whether it has layers.
    pub const fn is_layered(self) -> bool {
        matches!(
            self,
            Geometry::Layered1 | Geometry::Layered2 | Geometry::LayeredCube
        )
    }

    /// Whether it has faces.
    pub const fn is_cube(self) -> bool {
        matches!(self, Geometry::Cube | Geometry::LayeredCube)
    }
}

/// The sides of a texture, with its layers and its mipmap levels.
///
/// ```
/// # use ptx_texture::Extent;
/// let extent = Extent::d2(640, 480).layers(3).levels(2);
/// assert_eq!(extent.level_size(1), [320, 240, 1]);
/// assert_eq!(extent.level_texels(1), 320 * 240 * 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The geometry of one layer.
    base: Geometry,
    size: [u32; 3],
    layers: Option<u32>,
    levels: Option<u32>,
}

/// The most layers, or faces of layers.
const MOST_SLICES: u32 = 2048;
/// The longest side of anything but a plain row or rectangle.
const MOST_SIDE: u32 = 32_768;

impl Extent {
    const fn new(base: Geometry, size: [u32; 3]) -> Self {
        Extent {
            base,
            size,
            layers: None,
            levels: None,
        }
    }

    /// A row.
    pub const fn d1(width: u32) -> Self {
        Self::new(Geometry::D1, [width, 1, 1])
    }

    /// A rectangle.
    pub const fn d2(width: u32, height: u32) -> Self {
        Self::new(Geometry::D2, [width, height, 1])
    }

    /// A volume.
    pub const fn d3(width: u32, height: u32, depth: u32) -> Self {
        Self::new(Geometry::D3, [width, height, depth])
    }

    /// A cubemap.
    pub const fn cube(side: u32) -> Self {
        Self::new(Geometry::Cube, [side, side, 1])
    }

    /// So many layers of it. A volume cannot have any.
    pub const fn layers(mut self, count: u32) -> Self {
        self.layers = Some(count);
        self
    }

    /// A mipmap of so many levels. Each has half the sides of the one before, and at least 1.
    pub const fn levels(mut self, count: u32) -> Self {
        self.levels = Some(count);
        self
    }

    /// Its kind.
    pub const fn geometry(self) -> Geometry {
        match (self.base, self.layers) {
            (Geometry::D1, Some(_)) => Geometry::Layered1,
            (Geometry::D2, Some(_)) => Geometry::Layered2,
            (Geometry::Cube, Some(_)) => Geometry::LayeredCube,
            (base, _) => base,
        }
    }

    /// Whether it was given levels, even just one.
    pub const fn is_mipmapped(self) -> bool {
        self.levels.is_some()
    }

    /// How many levels it has.
    pub fn level_count(self) -> u32 {
        self.levels.unwrap_or(1)
    }

    /// The most levels that these sides allow.
    pub fn most_levels(self) -> u32 {
        u32::BITS - (self.size[0] | self.size[1] | self.size[2]).leading_zeros()
    }

    /// How many layers it has.
    pub fn layer_count(self) -> u32 {
        self.layers.unwrap_or(1)
    }

    /// Its layers times the faces of each.
    pub fn slices(self) -> u32 {
        let faces = if self.base.is_cube() { 6 } else { 1 };
        self.layer_count().saturating_mul(faces)
    }

    /// The width, height and depth of a level. Those that it lacks are 1.
    pub fn level_size(self, level: u32) -> [u32; 3] {
        self.size.map(|side| side.unbounded_shr(level).max(1))
    }

    /// The texels of a level, in all layers and faces.
    pub fn level_texels(self, level: u32) -> u64 {
        let sides = self.level_size(level).into_iter().map(u64::from);
        sides.fold(self.slices().into(), u64::saturating_mul)
    }

    /// One level alone, as no mipmap.
    pub fn level(self, level: u32) -> Self {
        Extent {
            size: self.level_size(level),
            levels: None,
            ..self
        }
    }

    /// Whether an array of this extent can be a surface.
    pub fn fits_surface(self) -> bool {
        self.base != Geometry::D1 || self.size[0] <= MOST_SIDE
    }

    /// Says why the driver would refuse an array of this extent.
    pub fn check(self) -> Result<(), String> {
        let most = match self.geometry() {
            Geometry::D3 if self.layers.is_some() => return Err("a volume has no layers".into()),
            Geometry::D3 => [16_384; 3],
            Geometry::D1 | Geometry::D2 if !self.is_mipmapped() => [131_072, 65_536, 1],
            _ => [MOST_SIDE; 3],
        };
        self.check_sides(most)?;
        if !(1..=MOST_SLICES).contains(&self.slices()) {
            return Err(format!(
                "there must be 1 to {MOST_SLICES} layers or faces, not {}",
                self.slices()
            ));
        }
        match (self.level_count(), self.most_levels()) {
            (levels, most) if (1..=most).contains(&levels) => Ok(()),
            (levels, most) => Err(format!(
                "these sides allow 1 to {most} levels, not {levels}"
            )),
        }
    }

    pub(crate) fn check_sides(self, most: [u32; 3]) -> Result<(), String> {
        let mut sides = ["width", "height", "depth"].iter().zip(self.size).zip(most);
        sides.try_for_each(|((name, side), most)| match (1..=most).contains(&side) {
            true => Ok(()),
            false => Err(format!("the {name} must be 1 to {most}, not {side}")),
        })
    }
}
