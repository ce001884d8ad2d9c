//! A picture of an episode, in the simulator's own units with y upwards.

pub type Point = [f64; 2];

/// What a shape stands for. The report chooses its look.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Scenery,
    Obstacle,
    Goal,
    Path,
    Start,
    End,
}

pub struct Shape {
    pub role: Role,
    pub points: Vec<Point>,
    /// A polygon, and not a line.
    pub closed: bool,
}

pub struct Drawing {
    /// The lower left and upper right corners of the scene.
    pub frame: [Point; 2],
    pub shapes: Vec<Shape>,
}

impl Drawing {
    pub fn new(lower_left: Point, upper_right: Point) -> Self {
        Self { frame: [lower_left, upper_right], shapes: Vec::new() }
    }

    pub fn line(&mut self, role: Role, points: impl IntoIterator<Item = Point>) {
        self.shapes.push(Shape { role, points: points.into_iter().collect(), closed: false });
    }

    /// A polygon given around the origin, then turned and moved to `centre`.
    pub fn polygon(&mut self, role: Role, outline: &[Point], centre: Point, angle: f64) {
        let (sin, cos) = libm::sincos(angle);
        let place = |[x, y]: &Point| [centre[0] + x * cos - y * sin, centre[1] + x * sin + y * cos];
        self.shapes.push(Shape { role, points: outline.iter().map(place).collect(), closed: true });
    }

    pub fn rectangle(&mut self, role: Role, size: Point, centre: Point, angle: f64) {
        let [x, y] = [0.5 * size[0], 0.5 * size[1]];
        self.polygon(role, &[[x, y], [-x, y], [-x, -y], [x, -y]], centre, angle);
    }
}

/// The first and last states of a trajectory, each with the role that it is drawn in.
pub fn both_ends(trajectory: &falter_core::Trajectory) -> impl Iterator<Item = (Role, Vec<f64>)> {
    let ends =
        [(Role::Start, trajectory.states().next()), (Role::End, trajectory.states().next_back())];
    ends.into_iter()
        .filter_map(|(role, state)| Some((role, state?.iter().map(|&x| x.into()).collect())))
}
