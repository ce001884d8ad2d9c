<!-- A quadruped of 9 kg with three torque motors in each leg, on a flat floor. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.004"/>
  <default>
    <joint armature="0.01" damping="0.1"/>
    <motor ctrlrange="-20 20"/>
    <geom type="capsule" contype="0" conaffinity="1" friction="0.8" rgba="0.85 0.45 0.15 1"/>
    <default class="roll"><joint axis="1 0 0" range="-0.7 0.7"/></default>
    <default class="hip"><joint axis="0 1 0" range="-0.6 2.2"/></default>
    <default class="knee"><joint axis="0 1 0" range="-2.7 -0.4"/></default>
    <default class="thigh"><geom size="0.022" fromto="0 0 0 0 0 -0.2" mass="0.6"/></default>
    <default class="shin"><geom size="0.013" fromto="0 0 0 0 0 -0.18" mass="0.12"/></default>
    <default class="foot"><geom type="sphere" size="0.022" pos="0 0 -0.2" mass="0.03"/></default>
  </default>
  <asset>
    <texture type="skybox" builtin="flat" rgb1="0.9 0.93 0.97" rgb2="0.9 0.93 0.97" width="8" height="48"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.7 0.7 0.7" rgb2="0.6 0.6 0.6" width="64" height="64"/>
    <material name="tiles" texture="tiles" texuniform="true" texrepeat="2 2"/>
  </asset>
  <worldbody>
    <light directional="true" dir="0 0.3 -1"/>
    <geom name="floor" type="plane" size="0 0 0.1" contype="1" conaffinity="0" material="tiles" rgba="1 1 1 1"/>
    <body name="trunk" pos="0 0 0.43">
      <freejoint/>
      <geom type="box" size="0.24 0.08 0.045" mass="6"/>
      <body name="front_left_thigh" pos="0.2 0.11 0">
        <joint name="front_left_roll" class="roll"/>
        <joint name="front_left_hip" class="hip"/>
        <geom class="thigh"/>
        <body name="front_left_shin" pos="0 0 -0.2">
          <joint name="front_left_knee" class="knee"/>
          <geom class="shin"/>
          <geom class="foot"/>
        </body>
      </body>
      <body name="front_right_thigh" pos="0.2 -0.11 0">
        <joint name="front_right_roll" class="roll"/>
        <joint name="front_right_hip" class="hip"/>
        <geom class="thigh"/>
        <body name="front_right_shin" pos="0 0 -0.2">
          <joint name="front_right_knee" class="knee"/>
          <geom class="shin"/>
          <geom class="foot"/>
        </body>
      </body>
      <body name="hind_left_thigh" pos="-0.2 0.11 0">
        <joint name="hind_left_roll" class="roll"/>
        <joint name="hind_left_hip" class="hip"/>
        <geom class="thigh"/>
        <body name="hind_left_shin" pos="0 0 -0.2">
          <joint name="hind_left_knee" class="knee"/>
          <geom class="shin"/>
          <geom class="foot"/>
        </body>
      </body>
      <body name="hind_right_thigh" pos="-0.2 -0.11 0">
        <joint name="hind_right_roll" class="roll"/>
        <joint name="hind_right_hip" class="hip"/>
        <geom class="thigh"/>
        <body name="hind_right_shin" pos="0 0 -0.2">
          <joint name="hind_right_knee" class="knee"/>
          <geom class="shin"/>
          <geom class="foot"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="front_left_roll"/>
    <motor joint="front_left_hip"/>
    <motor joint="front_left_knee"/>
    <motor joint="front_right_roll"/>
    <motor joint="front_right_hip"/>
    <motor joint="front_right_knee"/>
    <motor joint="hind_left_roll"/>
    <motor joint="hind_left_hip"/>
    <motor joint="hind_left_knee"/>
    <motor joint="hind_right_roll"/>
    <motor joint="hind_right_hip"/>
    <motor joint="hind_right_knee"/>
  </actuator>
  <keyframe>
    <key name="standing" qpos="0 0 0.3 1 0 0 0  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6  0 0.8 -1.6"/>
  </keyframe>
</mujoco>
