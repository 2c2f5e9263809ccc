//! Special registers whose value is fixed for the life of a thread.

use super::layout::SharedLayout;
use crate::memory::{GRID_WORKSPACE, RANK_SHIFT, SHARED_START, block_memory_offset};
use crate::shape::{MULTIPROCESSORS, Shape};

/// A register with three components carries the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Cluster(usize),
    Clusters(usize),
    BlockInCluster(usize),
    ClusterSize(usize),
    Rank,
    Ranks,
    IsExplicitCluster,
    Lane,
    /// Whether the mask has the lanes below this one, this one, and those above.
    LaneMask([bool; 3]),
    Warp,
    Multiprocessor,
    DynamicSharedSize,
    TotalSharedSize,
    AggregateSharedSize,
    /// The block's shared address 0.
    SharedBase,
    DynamicShared,
    /// The shared memory that the system reserves, which starts there.
    Reserved,
    /// Half the address of the grid's barrier, from this bit up. Only a cooperative launch has one.
    GridWorkspace(u32),
    /// The address of the block's own global memory, of which each has so many bytes.
    BlockMemory(u32),
    Fixed(u64),
}

impl Special {
    /// `name` has its `%`, and `axis` is what follows the dot.
    pub fn parse(name: &str, axis: Option<&str>) -> Option<Self> {
        use Special::*;
        let name = name.strip_prefix('%')?;
        if let Some(axis) = axis {
            let component: fn(usize) -> Self = match name {
                "tid" => Thread,
                "ntid" => BlockSize,
                "ctaid" => Block,
                "nctaid" => GridSize,
                "clusterid" => Cluster,
                "nclusterid" => Clusters,
                "cluster_ctaid" => BlockInCluster,
                "cluster_nctaid" => ClusterSize,
                _ => return None,
            };
            let axis = ["x", "y", "z", "w"]
                .iter()
                .position(|&known| known == axis)?;
            return Some(if axis == 3 { Fixed(0) } else { component(axis) });
        }
        let is_numbered = |prefix, count: u32| {
            let digits = name
                .strip_prefix(prefix)
                .map(|rest: &str| rest.trim_end_matches("_64"));
            digits
                .and_then(|digits| digits.parse().ok())
                .is_some_and(|n: u32| n < count)
        };
        Some(match name {
            "cluster_ctarank" => Rank,
            "cluster_nctarank" => Ranks,
            "is_explicit_cluster" => IsExplicitCluster,
            "laneid" => Lane,
            "lanemask_lt" => LaneMask([true, false, false]),
            "lanemask_le" => LaneMask([true, true, false]),
            "lanemask_eq" => LaneMask([false, true, false]),
            "lanemask_ge" => LaneMask([false, true, true]),
            "lanemask_gt" => LaneMask([false, false, true]),
            "warpid" => Warp,
            "nwarpid" => Fixed(64),
            "smid" => Multiprocessor,
            "nsmid" => Fixed(MULTIPROCESSORS.into()),
            "gridid" => Fixed(1),
            "dynamic_smem_size" => DynamicSharedSize,
            "total_smem_size" => TotalSharedSize,
            "aggr_smem_size" => AggregateSharedSize,
            "reserved_smem_offset_begin" | "reserved_smem_offset_0" | "reserved_smem_offset_1" => {
                Reserved
            }
            "reserved_smem_offset_end" => Fixed(0x120),
            "reserved_smem_offset_cap" => Fixed(SHARED_START.into()),
            "envreg1" => GridWorkspace(32),
            "envreg2" => GridWorkspace(0),
            "current_graph_exec" => Fixed(0),
            // The emulated GPU is one domain.
            "locality_domain_id" | "locality_domain_supplemental_sm" => Fixed(0),
            _ if is_numbered("envreg", 32) || is_numbered("pm", 8) => Fixed(0),
            _ => return None,
        })
    }

    /// Whether it differs between clusters.
    pub fn depends_on_cluster(self) -> bool {
        matches!(
            self,
            Special::Block(_)
                | Special::Cluster(_)
                | Special::Multiprocessor
                | Special::BlockMemory(_)
        )
    }

    /// The values in the warp whose first thread is `thread`.
    pub fn values(
        self,
        shape: &Shape,
        shared: &SharedLayout,
        block: u32,
        thread: u32,
    ) -> [u64; 32] {
        use Special::*;
        let rank = block % shape.ranks();
        let each =
            |value: &dyn Fn(u32) -> u32| std::array::from_fn(|lane| value(lane as u32).into());
        let uniform = match self {
            Thread(0) if shape.block[0] == shape.threads() => return each(&|lane| thread + lane),
            Thread(axis) => return each(&|lane| shape.thread_id(thread + lane)[axis]),
            Lane => return each(&|lane| lane),
            LaneMask(parts) => {
                let [below, own, above] = parts.map(|has| if has { u32::MAX } else { 0 });
                return each(&|lane| below & !(!0 << lane) | own & 1 << lane | above & !1 << lane);
            }
            BlockMemory(bytes) => {
                return [GRID_WORKSPACE + block_memory_offset(block.into(), bytes); 32];
            }
            Fixed(value) => return [value; 32],
            GridWorkspace(shift) if shape.cooperative => (GRID_WORKSPACE >> shift) as u32,
            GridWorkspace(_) => 0,
            BlockSize(axis) => shape.block[axis],
            Block(axis) => shape.block_id(block)[axis],
            GridSize(axis) => shape.grid[axis],
            Cluster(axis) => shape.cluster_id(block)[axis],
            Clusters(axis) => shape.cluster_grid()[axis],
            BlockInCluster(axis) => shape.id_in_cluster(block)[axis],
            ClusterSize(axis) => shape.cluster[axis],
            Rank => rank,
            Ranks => shape.ranks(),
            IsExplicitCluster => shape.explicit_cluster.into(),
            Warp => thread / 32,
            Multiprocessor => block % MULTIPROCESSORS,
            DynamicSharedSize => shape.dynamic_shared,
            TotalSharedSize => (shared.declared + shape.dynamic_shared).next_multiple_of(128),
            SharedBase | Reserved => rank << RANK_SHIFT,
            DynamicShared => rank << RANK_SHIFT | shared.dynamic,
            AggregateSharedSize => SHARED_START + shared.declared + shape.dynamic_shared,
        };
        [uniform.into(); 32]
    }
}
