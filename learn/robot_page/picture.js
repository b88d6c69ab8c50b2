// Draws the robot, its shadow and the ground with WebGL 2. It needs controller.js and vectors.js.
//
// Places reach the graphics card from the camera's target, as its numbers are in single precision.

const [SUN_TURN, SUN_RISE] = [2.2, 1]; // radians
const SUN = polar(SUN_TURN, SUN_RISE);
const SHADOW_SIDE = 512; // pixels
const FOG = 2.6; // the ground ends this many of the camera's distances from its target

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 normal;
uniform mat4 view;
uniform mat3 rotation;
uniform vec3 position, scale;
out vec3 place, facing;
void main() {
  place = position + rotation * (scale * vertex);
  facing = normal == vec3(0) ? normal : normalize(rotation * (normal / scale));
  gl_Position = view * vec4(place, 1);
}`;

const DEPTH_SHADER = "#version 300 es\nvoid main() {}";

const COLOUR_SHADER = `#version 300 es
precision highp float;
uniform highp sampler2DShadow shadows;
uniform mat4 sunView;
uniform vec4 colour;
uniform vec3 eye, sun, tiles; // the target's place among the tiles, and their side
uniform float reach; // of the ground; 0 for the robot
in vec3 place, facing;
out vec4 pixel;
void main() {
  vec3 level = normalize(cross(dFdx(place), dFdy(place))), back = normalize(eye - place);
  vec3 normal = abs(dot(facing, level)) > 0.8 ? normalize(facing) * sign(dot(facing, level)) : level;
  float direct = max(dot(normal, sun), 0.0);
  if (reach == 0.0) {
    float gleam = 0.16 * pow(max(dot(normal, normalize(sun + back)), 0.0), 24.0);
    float light = 0.42 + 0.1 * normal.z + 0.36 * direct + 0.24 * max(dot(normal, back), 0.0);
    pixel = vec4(mix(colour.rgb, vec3(1), 0.07) * light + gleam, colour.a);
    return;
  }
  vec3 seen = 0.5 + 0.5 * (sunView * vec4(place, 1)).xyz;
  float lit = all(lessThan(abs(seen.xy - 0.5), vec2(0.5))) ? texture(shadows, vec3(seen.xy, min(seen.z, 1.0))) : 1.0;
  vec2 along = (place.xy + tiles.xy) / (2.0 * tiles.z);
  vec2 wave = clamp((abs(fract(along + 0.25) - 0.5) - 0.25) / (fwidth(along) + 1e-6), -1.0, 1.0);
  float check = 1.0 + 0.03 * wave.x * wave.y * step(0.3, normal.z);
  float relief = clamp(dot(normal.xy, sun.xy), -0.12, 0.12); // so that gentle bumps show
  vec3 shaded = colour.rgb * check * (0.6 + relief + 0.62 * direct * mix(0.4, 1.0, lit));
  pixel = vec4(mix(shaded, vec3(0.957, 0.969, 0.984), smoothstep(0.35, 1.0, length(place.xy) / reach)), colour.a);
}`;

// For WebGL, by columns. Each row is a vector and a number to add.
const matrixOf = (rows) => [0, 1, 2, 3].flatMap((column) => rows.map((row) => row[column]));

function viewOf({ right, up, back, distance, focal, width, height }) {
  const [near, far] = [distance / 30, distance * (2 + 2 * FOG)];
  const [slope, offset] = [(far + near) / (far - near), (2 * far * near) / (far - near)];
  return matrixOf([
    [...scaled(right, (2 * focal) / width), 0],
    [...scaled(up, (2 * focal) / height), 0],
    [...scaled(back, -slope), slope * distance - offset],
    [...scaled(back, -1), distance],
  ]);
}

class Picture {
  #gl;
  #scene;
  #buffers = new Map();
  #programs;
  #shadows;

  constructor(gl, scene) {
    [this.#gl, this.#scene] = [gl, scene];
    this.#programs = [DEPTH_SHADER, COLOUR_SHADER].map((source) => this.#link(source));
    gl.bindTexture(gl.TEXTURE_2D, (this.depths = gl.createTexture()));
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT16, SHADOW_SIDE, SHADOW_SIDE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.bindFramebuffer(gl.FRAMEBUFFER, (this.#shadows = gl.createFramebuffer()));
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, this.depths, 0);
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.enableVertexAttribArray(0);
  }

  // `robot` has its shapes, placed in the world, and `casting` those for its shadow. `sharpness` is pixels to a CSS one.
  draw(camera, robot, casting, sharpness) {
    const [gl, { size, terrain, floor }, { target }] = [this.#gl, this.#scene, camera];
    const across = [polar(SUN_TURN + Math.PI / 2, 0), polar(SUN_TURN, SUN_RISE + Math.PI / 2), scaled(SUN, -0.25)];
    const sunView = matrixOf([...across.map((axis) => [...scaled(axis, 1 / size), 0]), [0, 0, 0, 1]]);
    this.#begin(0, this.#shadows, [SHADOW_SIDE, SHADOW_SIDE], sunView);
    for (const shape of casting) this.#drawShape(shape, target);

    const sides = [camera.width, camera.height].map((side) => Math.max(1, Math.round(side * sharpness)));
    if (gl.canvas.width !== sides[0] || gl.canvas.height !== sides[1]) [gl.canvas.width, gl.canvas.height] = sides;
    const at = this.#begin(1, null, sides, viewOf(camera));
    const [reach, tile] = [FOG * camera.distance, 0.5 * 2 ** Math.round(Math.log2(size) / 2)];
    gl.uniformMatrix4fv(at.sunView, false, sunView);
    gl.uniform3fv(at.eye, scaled(camera.back, camera.distance));
    gl.uniform3fv(at.sun, SUN);
    gl.uniform3f(at.tiles, target[0] % (2 * tile), target[1] % (2 * tile), tile);
    const isNear = ({ position, scale }) =>
      Math.hypot(position[0] - target[0], position[1] - target[1]) < reach + Math.hypot(...scale);
    const level = { ...floor, position: target.with(2, floor.position[2] - size / 1000), scale: [reach, reach, 1] };
    const all = [level, ...terrain.filter(isNear), ...robot];
    for (const shape of all.toSorted((a, b) => (a.colour[3] < 1) - (b.colour[3] < 1))) {
      gl.uniform1f(at.reach, shape.body < 0 ? reach : 0);
      gl.uniform4fv(at.colour, shape.colour);
      shape.colour[3] < 1 ? gl.enable(gl.BLEND) : gl.disable(gl.BLEND);
      this.#drawShape(shape, target);
    }
  }

  #link(fragment) {
    const [gl, program, at] = [this.#gl, this.#gl.createProgram(), {}];
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, fragment],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    for (let i = gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); i--;) {
      const { name } = gl.getActiveUniform(program, i);
      at[name] = gl.getUniformLocation(program, name);
    }
    return { program, at };
  }

  #begin(pass, framebuffer, sides, view) {
    const [gl, { program, at }] = [this.#gl, this.#programs[pass]];
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.viewport(0, 0, ...sides);
    gl.clearColor(0.957, 0.969, 0.984, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(program);
    gl.uniformMatrix4fv(at.view, false, view);
    return (this.at = at);
  }

  // Binds one of the scene's arrays, which goes to the card when it is first needed. Returns its size in bytes.
  #bind(target, index) {
    const [gl, key] = [this.#gl, `${target} ${index}`];
    if (!this.#buffers.has(key)) {
      const [buffer, bytes] = [gl.createBuffer(), bytesOf(this.#scene.arrays[index])];
      gl.bindBuffer(target, buffer);
      gl.bufferData(target, bytes, gl.STATIC_DRAW);
      this.#buffers.set(key, { buffer, size: bytes.length });
    }
    gl.bindBuffer(target, this.#buffers.get(key).buffer);
    return this.#buffers.get(key).size;
  }

  #drawShape({ vertices, normals, faces, position, rotation, scale }, origin) {
    const [gl, { at }] = [this.#gl, this];
    gl.uniform3fv(at.position, minus(position, origin));
    gl.uniformMatrix3fv(at.rotation, true, rotation);
    gl.uniform3fv(at.scale, scale);
    this.#bind(gl.ARRAY_BUFFER, vertices);
    gl.vertexAttribPointer(0, 3, gl.SHORT, true, 8, 0);
    if (normals === null) {
      gl.disableVertexAttribArray(1); // which leaves zeros
    } else {
      gl.enableVertexAttribArray(1);
      this.#bind(gl.ARRAY_BUFFER, normals);
      gl.vertexAttribPointer(1, 3, gl.BYTE, true, 4, 0);
    }
    gl.drawElements(gl.TRIANGLES, this.#bind(gl.ELEMENT_ARRAY_BUFFER, faces) / 4, gl.UNSIGNED_INT, 0);
  }
}
