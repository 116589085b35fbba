// Convolution, bias and ReLU over a [z, y, x, channel] volume.
// An invocation computes four voxels by eight channels, as two 4 x 4 matrices with a column a voxel.

const KERNEL = vec3<i32>({{ kernel }});
const INPUTS: u32 = {{ inputs }} / 4;
const OUTPUTS: u32 = {{ outputs }} / 4;
const RELU: bool = {{ relu }};

// The tensors are all read_write because Burn may carve them from one buffer, which cannot be bound both ways.
@group(0) @binding(0) var<storage, read_write> input: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> layer: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> output: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> size: vec4<i32>;

// Four input channels by four output channels, with a column for each input.
fn weights(at: u32) -> mat4x4<f32> {
    return mat4x4<f32>(layer[at], layer[at + OUTPUTS], layer[at + 2 * OUTPUTS], layer[at + 3 * OUTPUTS]);
}

fn within(at: vec4<i32>, side: i32) -> vec4<bool> {
    return (at >= vec4(0)) & (at < vec4(side));
}

fn store(voxel: i32, at: u32, low: vec4<f32>, high: vec4<f32>) {
    if voxel < size.w {
        output[u32(voxel) * OUTPUTS + at] = select(low, max(low, vec4(0.0)), RELU);
        output[u32(voxel) * OUTPUTS + at + 1] = select(high, max(high, vec4(0.0)), RELU);
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let task = id.x + id.y * groups.x * 64;
    let channel = task % (OUTPUTS / 2) * 2;
    let voxels = vec4(i32(task / (OUTPUTS / 2)) * 4) + vec4(0, 1, 2, 3);
    let shape = size;
    if voxels.x >= shape.w {
        return;
    }
    let x = voxels % shape.x;
    let y = voxels / shape.x % shape.y;
    let z = voxels / (shape.x * shape.y);

    var low = mat4x4<f32>();
    var high = mat4x4<f32>();
    var row = channel;
    for (var tap = 0; tap < KERNEL.x * KERNEL.y * KERNEL.z; tap++) {
        let step = vec3(tap % KERNEL.x, tap / KERNEL.x % KERNEL.y, tap / (KERNEL.x * KERNEL.y)) - KERNEL / 2;
        let inside = within(x + step.x, shape.x) & within(y + step.y, shape.y) & within(z + step.z, shape.z);
        let starts = vec4<u32>(select(vec4(0), voxels + step.x + shape.x * (step.y + shape.y * step.z), inside)) * INPUTS;
        let kept = vec4<f32>(inside);
        for (var i = 0u; i < INPUTS; i++) {
            let values = mat4x4<f32>(
                input[starts.x + i] * kept.x,
                input[starts.y + i] * kept.y,
                input[starts.z + i] * kept.z,
                input[starts.w + i] * kept.w,
            );
            low += weights(row) * values;
            high += weights(row + 1) * values;
            row += 4 * OUTPUTS;
        }
    }

    let low_bias = layer[row];
    let high_bias = layer[row + 1];
    store(voxels.x, channel, low[0] + low_bias, high[0] + high_bias);
    store(voxels.y, channel, low[1] + low_bias, high[1] + high_bias);
    store(voxels.z, channel, low[2] + low_bias, high[2] + high_bias);
    store(voxels.w, channel, low[3] + low_bias, high[3] + high_bias);
}
