//! Metros and their facilities.

use serde_json::{Value, json};

#[derive(Debug)]
pub struct Metro {
    pub code: &'static str,
    pub name: &'static str,
    country: &'static str,
    /// The first is where a device goes that names only the metro.
    facilities: &'static [&'static str],
    /// `None` where there are no managed load balancers.
    pub location: Option<&'static str>,
}

const fn metro(
    code: &'static str,
    name: &'static str,
    country: &'static str,
    facilities: &'static [&'static str],
    location: Option<&'static str>,
) -> Metro {
    Metro { code, name, country, facilities, location }
}

pub const DEFAULT_METRO: &str = "da";

pub static METROS: [Metro; 7] = [
    metro("da", "Dallas", "US", &["da11", "dfw2"], Some("lctnloc--uxs0GLeAELHKV8GxO_AI")),
    metro("ny", "New York", "US", &["ny5", "ewr1"], Some("lctnloc-Vy-1Qpw31mPi6RJQwVf9A")),
    metro("sv", "Silicon Valley", "US", &["sv15", "sjc1"], Some("lctnloc-H5rl2M2VL5dcFmdxhbEKx")),
    metro("dc", "Washington DC", "US", &["dc13"], Some("lctnloc-1lJjVT6Zp_Fs4UpW5LWQu")),
    metro("am", "Amsterdam", "NL", &["am6", "ams1"], None),
    metro("fr", "Frankfurt", "DE", &["fr2"], None),
    metro("sg", "Singapore", "SG", &["sg1"], None),
];

/// A metro, and the facility in it if one was named.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub metro: &'static Metro,
    pub facility: Option<&'static str>,
}

impl Place {
    pub fn of_metro(code: &str) -> Option<Self> {
        let metro = METROS.iter().find(|metro| metro.code.eq_ignore_ascii_case(code))?;
        Some(Self { metro, facility: None })
    }

    pub fn of_facility(code: &str) -> Option<Self> {
        METROS.iter().find_map(|metro| {
            let facility = metro.facilities.iter().find(|facility| facility.eq_ignore_ascii_case(code))?;
            Some(Self { metro, facility: Some(facility) })
        })
    }

    pub fn facility_or_first(self) -> &'static str {
        self.facility.unwrap_or(self.metro.facilities[0])
    }
}

impl Metro {
    pub fn view(&self) -> Value {
        json!({ "code": self.code, "name": self.name, "country": self.country })
    }
}

/// Every metro and facility code, for an error message.
pub fn known() -> String {
    let codes = METROS.iter().flat_map(|metro| [&metro.code].into_iter().chain(metro.facilities).copied());
    codes.collect::<Vec<_>>().join(", ")
}

/// The `location_id` of a metro's managed load balancers.
pub fn lbaas_location(metro: &str) -> Option<&'static str> {
    Place::of_metro(metro)?.metro.location
}

/// The metro with this code, or the one that holds this facility.
pub fn metro_of(code: &str) -> Option<&'static str> {
    Some(Place::of_metro(code).or_else(|| Place::of_facility(code))?.metro.code)
}
