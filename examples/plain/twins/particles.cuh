struct Body { float3 position; float mass; };

KERNEL n_body(IN(Body) bodies, int count, OUT(float3) accelerations) {
    int i = thread_rank();
    if (i >= count) return;
    float3 own = bodies[i].position, sum = {};
    for (int j = 0; j < count; j++) {
        float3 offset = bodies[j].position - own;
        float inverse = rsqrtf(dot(offset, offset) + 0.01f);
        sum = sum + offset * (bodies[j].mass * inverse * inverse * inverse);
    }
    accelerations[i] = sum;
}

KERNEL lennard_jones(IN(float3) atoms, int atom_count, IN(int) neighbours, int count, OUT(float3) forces) {
    int i = thread_rank();
    if (i >= atom_count) return;
    float3 own = atoms[i], sum = {};
    for (int rank = 0; rank < count; rank++) {
        float3 offset = own - atoms[neighbours[rank * atom_count + i]];
        float square = dot(offset, offset);
        if (square < 16.0f) {
            float inverse = 1.0f / (square + 0.5f), sixth = inverse * inverse * inverse;
            sum = sum + offset * (inverse * sixth * (1.5f * sixth - 2.0f));
        }
    }
    forces[i] = sum;
}

KERNEL monte_carlo(int steps, float drift, float volatility, int count, OUT(float) payoffs) {
    int i = thread_rank();
    if (i >= count) return;
    Random random(i);
    float price = 100, total = 0;
    for (int step = 0; step < steps; step++) {
        float radius = sqrtf(-2.0f * logf(random.uniform()));
        float normal = radius * cosf(2 * PI * random.uniform());
        price *= expf(drift + volatility * normal);
        total += price;
    }
    payoffs[i] = fmaxf(total / steps - 90.0f, 0.0f);
}
