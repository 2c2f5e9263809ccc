__device__ float2 place(int pixel, int side) {
    return float2{float(pixel % side), float(pixel / side)} * (2.0f / side) - float2{1, 1};
}

KERNEL mandelbrot(int side, int limit, OUT(unsigned) steps) {
    int pixel = thread_rank(), step = 0;
    if (pixel >= side * side) return;
    float2 c = place(pixel, side) - float2{0.5f, 0}, z = {};
    for (; step < limit && z.x * z.x + z.y * z.y <= 4.0f; step++)
        z = {z.x * z.x - z.y * z.y + c.x, 2.0f * z.x * z.y + c.y};
    steps[pixel] = step;
}

enum Kind { CIRCLE, RECTANGLE, SEGMENT };
struct Figure { Kind kind; float x, y, u, v; };

__device__ float distance(const Figure& figure, float2 point) {
    float2 first = {figure.x, figure.y}, offset = point - first;
    switch (figure.kind) {
    case CIRCLE:
        return length(offset) - figure.u;
    case RECTANGLE: {
        float2 outside = {fabsf(offset.x) - figure.u, fabsf(offset.y) - figure.v};
        return length({fmaxf(outside.x, 0), fmaxf(outside.y, 0)}) + fminf(fmaxf(outside.x, outside.y), 0);
    }
    default: {
        float2 along = float2{figure.u, figure.v} - first;
        return length(offset - along * fminf(fmaxf(dot(offset, along) / dot(along, along), 0), 1));
    }
    }
}

KERNEL distance_field(IN(Figure) figures, int count, int side, OUT(float) field) {
    int pixel = thread_rank();
    if (pixel >= side * side) return;
    float2 point = place(pixel, side);
    float nearest = INFINITY;
    for (int i = 0; i < count; i++) nearest = fminf(nearest, distance(figures[i], point));
    field[pixel] = nearest;
}

struct Sphere { float3 centre; float radius; float3 albedo; };

KERNEL path_tracer(IN(Sphere) spheres, int count, int side, int samples, OUT(float3) image) {
    int pixel = thread_rank();
    if (pixel >= side * side) return;
    Random random(pixel);
    float3 light = {};
    for (int sample = 0; sample < samples; sample++) {
        float2 point = place(pixel, side) + float2{random.uniform() / side, random.uniform() / side};
        float3 direction = normalize({point.x, point.y, 1.5f}), origin = {}, weight = {1, 1, 1};
        for (int bounce = 0; bounce < 4; bounce++) {
            float least = INFINITY;
            int nearest = -1;
            for (int i = 0; i < count; i++) {
                float3 offset = spheres[i].centre - origin;
                float along = dot(offset, direction);
                float square = along * along - dot(offset, offset) + spheres[i].radius * spheres[i].radius;
                if (square < 0) continue;
                float distance = along - sqrtf(square);
                if (distance > 0.01f && distance < least) least = distance, nearest = i;
            }
            if (nearest < 0) {
                light = light + weight * (0.6f + 0.4f * direction.y);
                break;
            }
            const Sphere& sphere = spheres[nearest];
            origin = origin + direction * least;
            weight = weight * sphere.albedo;
            float z = 1.98f * random.uniform() - 0.99f, radius = sqrtf(1 - z * z), sine, cosine;
            sincosf(2 * PI * random.uniform(), &sine, &cosine);
            float3 normal = (origin - sphere.centre) / sphere.radius;
            direction = normalize(normal + float3{cosine * radius, sine * radius, z});
        }
    }
    light = light / samples;
    image[pixel] = {powf(light.x, 1 / 2.2f), powf(light.y, 1 / 2.2f), powf(light.z, 1 / 2.2f)};
}
