"""From parsed rows to profiles: joining sheets, grouping rows, and dropping what cannot be soil on the map."""
