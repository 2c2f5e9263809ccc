// The twin of the Black-Scholes kernel of examples/throughput. Its build is timed too, so it stands alone.

struct Contract { float spot, strike, years; };
struct alignas(8) Market { float rate, volatility; };
struct alignas(8) Prices { float call, put; };

__device__ __forceinline__ Prices price(Contract contract, Market market) {
    auto [spot, strike, years] = contract;
    auto [rate, volatility] = market;
    float deviation = volatility * sqrtf(years);
    float d1 = (logf(spot / strike) + rate * years) / deviation + 0.5f * deviation;
    float discounted = strike * expf(-rate * years);
    float call = spot * normcdff(d1) - discounted * normcdff(d1 - deviation);
    return {call, call - spot + discounted};
}

__global__ __launch_bounds__(256)
void black_scholes(const Contract* __restrict__ contracts, size_t count,
                   const Market* __restrict__ markets, size_t market_count,
                   Prices* __restrict__ prices) {
    float weight = 1.0f / market_count;
    size_t threads = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads) {
        Contract contract = contracts[i];
        Prices mean = {};
        for (size_t market = 0; market < market_count; market++) {
            auto [call, put] = price(contract, markets[market]);
            mean.call += weight * call;
            mean.put += weight * put;
        }
        prices[i] = mean;
    }
}
