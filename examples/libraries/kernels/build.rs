//! Binds NVIDIA's headers. The manual has the same recipes for `cargo ptx bind`.

use ptx_generator::Builder;

fn main() -> ptx_generator::Result<()> {
    let cg = Builder::new("cooperative_groups.h")
        .header("cooperative_groups/reduce.h")
        .namespace("cooperative_groups")
        .instantiate("Tile = cooperative_groups::thread_block_tile<16, cooperative_groups::thread_block>")
        .instantiate("partition = cooperative_groups::tiled_partition<16>(cooperative_groups::thread_block)")
        .instantiate("reduce = cooperative_groups::reduce(Tile, unsigned, fn(unsigned, unsigned) -> unsigned)");
    let wmma = Builder::new("mma.h")
        .namespace("nvcuda::wmma")
        .instantiate("A = nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, __half, nvcuda::wmma::row_major>")
        .instantiate("B = nvcuda::wmma::fragment<nvcuda::wmma::matrix_b, 16, 16, 16, __half, nvcuda::wmma::row_major>")
        .instantiate("C = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>")
        .instantiate("fill = nvcuda::wmma::fill_fragment(C, float)")
        .instantiate("load_a = nvcuda::wmma::load_matrix_sync(A, const __half *, unsigned)")
        .instantiate("load_b = nvcuda::wmma::load_matrix_sync(B, const __half *, unsigned)")
        .instantiate("mma = nvcuda::wmma::mma_sync(C, A, B, C)")
        .instantiate("store = nvcuda::wmma::store_matrix_sync(float *, C, unsigned, nvcuda::wmma::layout_t)");
    let cuda = Builder::new("cuda/barrier")
        .header("cuda/pipeline")
        .header("cooperative_groups.h")
        .namespace("cuda")
        .namespace("cooperative_groups")
        .instantiate("Barrier = cuda::barrier<cuda::thread_scope_block>")
        .instantiate("Pipeline = cuda::pipeline<cuda::thread_scope_block>")
        .instantiate("State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>")
        .instantiate("init_barrier = init(Barrier *, long)")
        .instantiate("block_pipeline = cuda::make_pipeline(cooperative_groups::thread_block, State *)")
        .instantiate("copy = cuda::memcpy_async(cooperative_groups::thread_block, unsigned *, const unsigned *, size_t, Barrier)")
        .instantiate("copy_through = cuda::memcpy_async(cooperative_groups::thread_block, unsigned *, const unsigned *, size_t, Pipeline)");
    let cub = Builder::new("cub/block/block_scan.cuh")
        .header("cub/block/block_reduce.cuh")
        .header("cub/block/block_radix_sort.cuh")
        .instantiate("Scan = cub::BlockScan<unsigned, 128>")
        .instantiate("exclusive_sum = Scan::ExclusiveSum(unsigned, unsigned &)")
        .instantiate("Reduce = cub::BlockReduce<unsigned, 128>")
        .instantiate("reduce = Reduce::Reduce(unsigned, fn(unsigned, unsigned) -> unsigned)")
        .instantiate("Sort = cub::BlockRadixSort<unsigned, 128, 4>")
        .instantiate("sort = Sort::Sort(unsigned[4])");
    let curand = Builder::new("curand_kernel.h")
        .allowlist("curand_{init,uniform,normal}")
        .instantiate("Philox = curandStatePhilox4_32_10_t")
        .instantiate("Xorwow = curandStateXORWOW_t");
    let complex = Builder::new("cuComplex.h").pure("*");
    let all = [
        ("cg", cg),
        ("wmma", wmma),
        ("cuda", cuda),
        ("cub", cub),
        ("curand", curand),
        ("complex", complex),
    ];
    for (name, builder) in all {
        builder.generate()?.write_for_build_script(name)?;
    }
    Ok(())
}
